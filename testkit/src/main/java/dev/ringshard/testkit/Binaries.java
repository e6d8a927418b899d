package dev.ringshard.testkit;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Chooses the folder that holds {@code initdb} and {@code postgres}. */
final class Binaries {

    private static final String PROPERTY = "ringshard.testkit.binaries";
    private static final int OLDEST_VERSION = 15;
    private static final Pattern MAJOR_VERSION = Pattern.compile("\\(PostgreSQL\\) (\\d+)");

    private Binaries() {}

    static Path byDefault() {
        String chosen = System.getProperty(PROPERTY, "");
        return switch (chosen) {
            case "" -> installed().orElseGet(EmbeddedBinaries::folder);
            case "embedded" -> EmbeddedBinaries.folder();
            default -> checked(Path.of(chosen));
        };
    }

    static Path checked(Path folder) {
        if (!isUsable(folder)) {
            throw new TestkitException(folder + " has no working initdb and postgres of version " + OLDEST_VERSION
                    + " or newer. Name the folder that `pg_config --bindir` prints, or use the embedded binaries.");
        }
        return folder.toAbsolutePath();
    }

    private static Optional<Path> installed() {
        // Debian and Red Hat keep the server's programs off the PATH.
        Stream<Path> packaged = Stream.concat(versions("/usr/lib/postgresql", ""), versions("/usr", "pgsql-"));
        Stream<Path> preferred = Stream.concat(
                Programs.onPath("initdb").map(Path::getParent).stream(),
                Programs.output("pg_config", "--bindir").map(Path::of).stream());
        return Stream.concat(preferred, packaged)
                .filter(Binaries::isUsable)
                .map(Path::toAbsolutePath)
                .findFirst();
    }

    private static Stream<Path> versions(String parent, String prefix) {
        return Stream.ofNullable(new File(parent).list())
                .flatMap(Arrays::stream)
                .filter(name -> name.startsWith(prefix))
                .sorted(Comparator.reverseOrder())
                .map(name -> Path.of(parent, name, "bin"));
    }

    private static boolean isUsable(Path folder) {
        return Files.isExecutable(folder.resolve("initdb"))
                && Programs.output(folder.resolve("postgres").toString(), "--version")
                        .map(MAJOR_VERSION::matcher)
                        .filter(Matcher::find)
                        .filter(version -> Integer.parseInt(version.group(1)) >= OLDEST_VERSION)
                        .isPresent();
    }
}
