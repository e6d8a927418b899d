package dev.ringshard.rebalancer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ringshard.testkit.Database;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A backup made by pg_dump, which psql restores. The testkit's embedded binaries have neither. */
record PgDump(Database database, Path file) {

    static PgDump of(Database database, Path folder, String... options) throws Exception {
        Path file = Files.createTempFile(folder, "dump", ".sql");
        String failure =
                run(database, Stream.concat(Stream.of("pg_dump", "--file", file.toString()), Stream.of(options)));
        assumeTrue(!failure.matches("(?s).*(not found|version mismatch).*"), failure);
        assertThat(failure).isEmpty();
        return new PgDump(database, file);
    }

    /** Runs {@code first} and then the dump, in one transaction. */
    void restore(String first) throws Exception {
        assertThat(run(database, Stream.of("psql", "-X1", "-v", "ON_ERROR_STOP=1", "-c", first, "-f", file.toString())))
                .isEmpty();
    }

    /** Restores the dump into another, empty database, and returns that. */
    Database restoreInto(Database target) throws Exception {
        new PgDump(target, file).restore("SELECT");
        return target;
    }

    /** Returns the program's output if it fails. */
    private static String run(Database database, Stream<String> command) throws Exception {
        ProcessBuilder builder = new ProcessBuilder(Stream.of(
                                Stream.of("sh", "-c", "exec \"$@\"", "sh"),
                                command,
                                Stream.of(
                                        "-U",
                                        database.username(),
                                        "-d",
                                        database.url().substring("jdbc:".length())))
                        .flatMap(part -> part)
                        .toList())
                .redirectErrorStream(true);
        builder.environment().put("PGPASSWORD", database.password());
        Process process = builder.start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        return process.waitFor() == 0 ? "" : "failed: " + output;
    }
}
