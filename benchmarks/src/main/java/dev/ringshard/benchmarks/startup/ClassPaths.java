package dev.ringshard.benchmarks.startup;

import java.io.File;
import java.util.Arrays;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The part of the benchmarks' class path that each contender's own build would give it. Any other jar would slow its start. */
final class ClassPaths {
    /** The application, and Spring Boot's starters for JDBC and Flyway with the driver. */
    private static final Predicate<String> PLAIN = matching(
            "/benchmarks/(target|src)/|/tools/jackson/|/("
                    + "spring-boot(-autoconfigure|-jdbc|-sql|-transaction|-persistence|-flyway)?|spring-(core|beans|context|aop|expression|jdbc|tx)"
                    + "|flyway-core|flyway-database-postgresql|jackson-annotations|HikariCP|postgresql|micrometer-(observation|commons)"
                    + "|logback-(classic|core)|slf4j-api|(jul|log4j)-to-slf4j|log4j-api|commons-logging|snakeyaml|jspecify|jakarta.annotation-api)-\\d");

    private static final Predicate<String> STARTER = matching(
            "/starter/(target|src)/|/(ringshard-spring-boot-starter|caffeine|jsqlparser|context-propagation)-\\d");

    /** The peer's jars are too many to list. */
    private static final Predicate<String> NOT_THE_PEERS = matching(
            "/(starter|rebalancer|testkit)/(target|src)/"
                    + "|/(dev/ringshard|springframework|micrometer|hibernate|jakarta|glassfish|bytebuddy|jsqlparser|openjdk|zonky|junit|assertj)/");

    private ClassPaths() {}

    static String plain() {
        return of(PLAIN);
    }

    static String ringshard() {
        return of(PLAIN.or(STARTER));
    }

    static String peer() {
        return of(PLAIN.or(NOT_THE_PEERS.negate()));
    }

    private static String of(Predicate<String> wanted) {
        return Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> wanted.test(entry.replace(File.separatorChar, '/')))
                .collect(Collectors.joining(File.pathSeparator));
    }

    private static Predicate<String> matching(String pattern) {
        return Pattern.compile(pattern).asPredicate();
    }
}
