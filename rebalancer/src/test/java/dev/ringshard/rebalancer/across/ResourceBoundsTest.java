package dev.ringshard.rebalancer.across;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.rebalancer.Instance;
import dev.ringshard.rebalancer.Servers;
import dev.ringshard.rebalancer.TestCluster;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.testkit.Database;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Statements across shards use a bounded amount of heap and a bounded number of threads. */
class ResourceBoundsTest {
    static final Map<String, String> KEYS = Map.of("documents", "k", "events", "k");

    private static final int ROW_COUNT = 400;
    private static final String SCHEMA = """
            CREATE TABLE documents (k bigint PRIMARY KEY, body text);
            CREATE TABLE settings (name text);
            CREATE TABLE events (id bigserial, k bigint, ordinal int);
            CREATE FUNCTION skip_tenth() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN RETURN CASE WHEN NEW.ordinal % 10 <> 0 THEN NEW END; END';
            CREATE TRIGGER skip_tenth BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION skip_tenth();
            """;

    private static TestCluster cluster;
    private static Instance instance;
    private static String expectedDigest;

    @BeforeAll
    static void startCluster() {
        Database home = Servers.shared().createDatabase();
        cluster = new TestCluster(home, SCHEMA, new TableSettings(KEYS, List.of()));
        // A character outside Latin-1 doubles the size of a Java string.
        home.execute("INSERT INTO documents SELECT k, k || '€' || repeat('x', 10000) FROM generate_series(1, 5800) k");
        expectedDigest = cluster.on("home")
                .sql(GatherMemoryMain.DIGEST_SQL)
                .query(String.class)
                .single();
        instance = cluster.startInstance();
        cluster.startRebalancer();
        cluster.addShard("s1");
        assertThat(cluster.rebalance().state()).hasToString("DONE");
        await().until(() -> !instance.router.view().cluster().copying());
    }

    @AfterAll
    static void stopCluster() throws Exception {
        cluster.close();
    }

    @Test
    void concurrentGathersFitASmallHeap(@TempDir Path directory) throws Exception {
        Path output = directory.resolve("output.log");
        Database home = cluster.databases.get("home");
        ProcessBuilder builder = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx256m",
                        "-XX:+ExitOnOutOfMemoryError",
                        GatherMemoryMain.class.getName(),
                        expectedDigest)
                .redirectErrorStream(true)
                .redirectOutput(output.toFile());
        builder.environment()
                .putAll(Map.of(
                        "CLASSPATH", System.getProperty("java.class.path"),
                        "URL", home.url(),
                        "USERNAME", home.username(),
                        "PASSWORD", home.password()));

        Process child = builder.start();
        try {
            assertThat(child.waitFor(2, TimeUnit.MINUTES)).isTrue();
            assertThat(child.exitValue()).as(Files.readString(output)).isZero();
        } finally {
            child.destroyForcibly();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void rowsWithAlternatingKeysKeepTheirOrderOnOneThreadAShard(boolean batch) throws SQLException {
        long[] keys = {instance.keyOn("home"), instance.keyOn("s1")};
        List<String> rows = IntStream.range(0, ROW_COUNT)
                .mapToObj(ordinal -> "(" + keys[ordinal % 2] + ", " + ordinal + ")")
                .toList();
        String values = batch ? "(?, ?)" : String.join(", ", rows);
        List<Integer> expected = IntStream.range(0, ROW_COUNT)
                .filter(ordinal -> ordinal % 10 != 0)
                .boxed()
                .toList();
        try (Connection connection = instance.dataSource.getConnection();
                PreparedStatement insert = connection.prepareStatement(
                        "INSERT INTO events (k, ordinal) VALUES " + values, new String[] {"ordinal", "id"})) {
            connection.setAutoCommit(false);
            long threadCount = ManagementFactory.getThreadMXBean().getTotalStartedThreadCount();
            if (batch) {
                for (int ordinal = 0; ordinal < ROW_COUNT; ordinal++) {
                    insert.setLong(1, keys[ordinal % 2]);
                    insert.setInt(2, ordinal);
                    insert.addBatch();
                }
                insert.executeBatch();
            } else {
                insert.executeUpdate();
            }

            assertThat(ManagementFactory.getThreadMXBean().getTotalStartedThreadCount() - threadCount)
                    .isLessThan(20);
            assertThat(readIntegers(insert.getGeneratedKeys())).isEqualTo(expected);
            for (long key : keys) {
                assertThat(readIntegers(connection
                                .createStatement()
                                .executeQuery("SELECT ordinal FROM events WHERE k = " + key + " ORDER BY id")))
                        .isNotEmpty()
                        .isSorted();
            }
        }
    }

    private static List<Integer> readIntegers(ResultSet rows) throws SQLException {
        List<Integer> values = new ArrayList<>();
        while (rows.next()) {
            values.add(rows.getInt(1));
        }
        return values;
    }
}
