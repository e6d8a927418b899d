package dev.ringshard.rebalancer.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ringshard.jdbc.Session;
import dev.ringshard.testkit.Database;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A pg_dump that keeps its snapshot and its locks until it is finished, because no one reads its output until then. */
final class Dump implements AutoCloseable {

    private final Process process;

    /** Returns once the dump has taken its locks, which it does before it prints anything. */
    Dump(Database database) {
        ProcessBuilder builder = new ProcessBuilder(
                        "pg_dump",
                        "--username",
                        database.username(),
                        database.url().substring("jdbc:".length()))
                .redirectErrorStream(true);
        builder.environment().put("PGPASSWORD", database.password());
        process = Child.start(builder);
        Waits.until("pg_dump to begin", () -> process.getInputStream().available() > 0);
    }

    /** The testkit's embedded binaries have no pg_dump. */
    static void assumeInstalledFor(Session server) {
        Matcher version = Pattern.compile("\\(PostgreSQL\\) (\\d+)")
                .matcher(outputOf(Child.start(new ProcessBuilder("sh", "-c", "pg_dump --version"))));
        assumeTrue(
                version.find()
                        && Long.parseLong(version.group(1))
                                >= server.number("SELECT current_setting('server_version_num')::int / 10000"),
                "This schedule needs a pg_dump on the PATH that is as new as the servers");
    }

    void finish() {
        String output = outputOf(process);
        assertThat(output.substring(Math.max(0, output.length() - 500))).contains("database dump complete");
    }

    private static String outputOf(Process process) {
        try {
            return new String(process.getInputStream().readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        process.destroyForcibly();
    }
}
