package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ringshard.testkit.Database;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.jdbc.core.simple.JdbcClient;

class PgBouncerTest {

    private final Cluster cluster = Cluster.of(2);
    private Process pooler;

    @TempDir
    private Path folder;

    /** Starts PgBouncer in front of one shard, and returns the URL that leads through it. */
    private String pooled(String shard, String mode, int roundRobin) throws IOException {
        Optional<Path> program = Pattern.compile(":")
                .splitAsStream(System.getenv("PATH") + ":/usr/sbin")
                .map(each -> Path.of(each, "pgbouncer"))
                .filter(Files::isExecutable)
                .findFirst();
        assumeTrue(program.isPresent(), "pgbouncer is not installed");
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        Database database = cluster.database(shard);
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
        Path users = Files.writeString(
                folder.resolve("users"), "\"%s\" \"%s\"\n".formatted(database.username(), database.password()));
        Path settings = Files.writeString(folder.resolve("pgbouncer.ini"), """
                [databases]
                * = host=127.0.0.1 port=%d
                [pgbouncer]
                listen_addr = 127.0.0.1
                listen_port = %d
                unix_socket_dir =
                auth_type = scram-sha-256
                auth_file = %s
                ignore_startup_parameters = extra_float_digits
                pool_mode = %s
                server_round_robin = %d
                %s
                """.formatted(
                        Cluster.SERVER.port(),
                        port,
                        users,
                        mode,
                        roundRobin,
                        System.getProperty("user.name").equals("root") ? "user = nobody" : ""));
        pooler = new ProcessBuilder(program.get().toString(), settings.toString())
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("log").toFile())
                .start();
        String url = "jdbc:postgresql://127.0.0.1:" + port + "/" + database.name();
        await().ignoreExceptions().untilAsserted(() -> through(url).execute("SELECT 1"));
        return url;
    }

    private Database through(String url) {
        return new Database(
                "pooled",
                url,
                cluster.database("home").username(),
                cluster.database("home").password());
    }

    @AfterEach
    void stop() {
        if (pooler != null) {
            pooler.destroyForcibly().onExit().join();
        }
    }

    @ParameterizedTest
    @CsvSource({"home, spring.datasource.url, 0", "s1, ringshard.shards.s1.url, 0", "s1, ringshard.shards.s1.url, 1"})
    void transactionModeIsRefusedAndNoSettingReachesOtherClients(String shard, String property, int roundRobin)
            throws IOException, SQLException {
        String url = pooled(shard, "transaction", roundRobin);
        try (Connection one = through(url).connect();
                Connection two = through(url).connect()) {
            // The pooler then has two server sessions to deal out.
            for (Connection connection : List.of(one, two)) {
                connection.createStatement().execute("BEGIN");
            }
            for (Connection connection : List.of(one, two)) {
                connection.createStatement().execute("COMMIT");
            }
        }
        Starts.assertRefusedUnchanged(
                cluster,
                cluster.app().shop().property(property, url),
                "Shard " + shard + ": its URL leads to a pooler in transaction",
                "URL");
        assertThat(JdbcClient.create(through(url).dataSource())
                        .sql("SHOW row_security")
                        .query(String.class)
                        .single())
                .isEqualTo("on");
    }

    @Test
    void sessionModeWorks() throws IOException {
        try (App app = cluster.app()
                .shop()
                .property("ringshard.shards.s1.url", pooled("s1", "session", 0))
                .start()) {
            long key = app.keyOn("s1");
            app.shards()
                    .run(
                            key,
                            () -> app.jdbc()
                                    .sql("INSERT INTO customers VALUES (?, 'pooled')")
                                    .param(key)
                                    .update());
        }
        assertThat(cluster.everywhere("SELECT name FROM customers")).containsExactly("s1:pooled");
    }
}
