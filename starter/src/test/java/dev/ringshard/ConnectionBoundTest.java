package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.jdbc.Threads;
import dev.ringshard.router.Router;
import dev.ringshard.spring.PolledGauges;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.boot.health.actuate.endpoint.HealthEndpoint;

/** Every test samples {@code pg_stat_activity} throughout, and fails if a shard exceeds the documented bound. */
@Timeout(120)
class ConnectionBoundTest {

    private static final int POOL_SIZE = 2;
    private static final int CONNECTION_BOUND = POOL_SIZE * 3 / 2 + 4;

    /** More than one fetch of 1,000 rows on each shard. */
    private static final int CUSTOMER_COUNT = 5000;

    private static final String ORDERED_SCAN = "SELECT id FROM customers ORDER BY id";

    private static Cluster cluster;
    private static App app;

    private final Map<String, Integer> peakCounts = new ConcurrentHashMap<>();
    private volatile boolean sampling = true;
    private CompletableFuture<Boolean> sampler;

    @BeforeAll
    static void startCluster() {
        cluster = Cluster.of(4);
        app = cluster.app()
                .shop()
                .property("spring.datasource.hikari.maximum-pool-size", POOL_SIZE)
                .property("ringshard.lease", "1s")
                .property("management.endpoints.web.exposure.include", "health")
                .property(PolledGauges.ENABLED, true)
                .start();
        app.jdbc()
                .sql(LongStream.rangeClosed(1, CUSTOMER_COUNT)
                        .mapToObj(id -> "(" + id + ")")
                        .collect(Collectors.joining(", ", "INSERT INTO customers (id) VALUES ", "")))
                .update();
    }

    @AfterAll
    static void stopCluster() {
        app.close();
    }

    @BeforeEach
    void startSampler() {
        sampler = startTask(() -> {
            try (Connection connection = Cluster.SERVER.connectAsSuperuser("postgres");
                    Statement statement = connection.createStatement()) {
                do {
                    ResultSet rows = statement.executeQuery("""
                            SELECT datname, count(*) FROM pg_stat_activity, pg_sleep(0.005)
                            WHERE backend_type = 'client backend' GROUP BY datname
                            """);
                    while (rows.next()) {
                        peakCounts.merge(rows.getString(1), rows.getInt(2), Math::max);
                    }
                } while (sampling);
                return true;
            }
        });
    }

    @AfterEach
    void assertBound() {
        sampling = false;
        sampler.join();
        for (String shard : cluster.names()) {
            assertThat(peakCounts.get(cluster.database(shard).name())).as(shard).isBetween(1, CONNECTION_BOUND);
        }
    }

    @Test
    void aMixedLoadInRandomShardOrderCompletesWithoutAnError() {
        List<CompletableFuture<Integer>> workers = IntStream.range(0, 24)
                .mapToObj(seed -> startTask(() -> runMixedLoad(new Random(seed))))
                .toList();

        int insertCount = workers.stream().mapToInt(CompletableFuture::join).sum();

        assertThat(app.jdbc()
                        .sql("SELECT count(*) FROM orders")
                        .query(Integer.class)
                        .single())
                .isEqualTo(insertCount);
    }

    @Test
    void manyOpenResultsOnOneConnectionGiveTheirRowsAndAreReleasedWithTheirStatements() throws SQLException {
        try (Connection connection = app.dataSource().getConnection()) {
            List<ResultSet> results = new ArrayList<>();
            for (int i = 0; i < 40; i++) {
                results.add(openScan(connection));
            }
            for (long id = 1; id <= CUSTOMER_COUNT; id++) {
                for (ResultSet rows : results) {
                    assertThat(rows.next()).isTrue();
                    assertThat(rows.getLong(1)).isEqualTo(id);
                }
            }
            for (ResultSet rows : results) {
                rows.getStatement().close();
            }
            assertNoBorrowedConnections();

            openScan(connection);
            openScan(connection);
        }
        assertNoBorrowedConnections();
    }

    @Test
    void aDeadlockBetweenALockAndThePoolsFailsOneTransactionWithARetryableError() throws SQLException {
        String lockedUpdate = "UPDATE customers SET name = 'locked' WHERE id = " + app.keyOn("s1");
        Connection lockHolder = begin(lockedUpdate);
        // Each takes a connection to s2 and then waits for the row, until no connection to s2 is left.
        List<CompletableFuture<String>> waiters = new ArrayList<>();
        List<String> firstShards = List.of("s2", "s2", "s3", "s3", "home");
        List<Connection> waiterConnections = new ArrayList<>();
        for (String shard : firstShards) {
            waiterConnections.add(begin(buildRead(shard), buildRead("s2")));
        }
        waiterConnections.forEach(connection -> waiters.add(startCommit(connection, lockedUpdate)));
        waiters.add(startCommit(lockHolder, buildRead("s2")));

        assertThat(waiters)
                .extracting(outcome -> outcome.orTimeout(10, TimeUnit.SECONDS).join())
                .containsOnly("committed", "40P01");
    }

    /** Returns the number of rows that it inserted. */
    private static int runMixedLoad(Random random) throws SQLException {
        int insertCount = 0;
        for (int round = 0; round < 12; round++) {
            try (Connection connection = app.dataSource().getConnection();
                    Statement statement = connection.createStatement()) {
                switch (random.nextInt(4)) {
                    case 0 -> app.bean(HealthEndpoint.class).healthForPath("ringshard");
                    case 1 -> {
                        ResultSet rows = openScan(connection);
                        for (int i = 0; i < 3 && rows.next(); i++) {
                            statement.execute("SELECT count(*) FROM customers");
                        }
                    }
                    default -> {
                        List<String> shards = new ArrayList<>(cluster.names());
                        Collections.shuffle(shards, random);
                        connection.setAutoCommit(false);
                        for (String shard : shards.subList(0, 2 + random.nextInt(3))) {
                            insertCount += statement.executeUpdate(
                                    "INSERT INTO orders (customer_id) VALUES (" + app.keyOn(shard) + ")");
                        }
                        if (random.nextBoolean()) {
                            statement.execute("SELECT count(*) FROM customers");
                        }
                        connection.commit();
                    }
                }
            }
        }
        return insertCount;
    }

    private static ResultSet openScan(Connection connection) throws SQLException {
        return connection.createStatement().executeQuery(ORDERED_SCAN);
    }

    private static void assertNoBorrowedConnections() throws SQLException {
        for (String shard : cluster.names()) {
            assertThat(app.bean(Router.class)
                            .pools()
                            .of(shard)
                            .getHikariPoolMXBean()
                            .getActiveConnections())
                    .as(shard)
                    .isZero();
        }
        assertThat(cluster.everywhere("""
                SELECT pid FROM pg_stat_activity
                WHERE datname = current_database() AND state = 'idle in transaction' AND query LIKE '%customers%'
                """)).isEmpty();
    }

    private static String buildRead(String shard) {
        return "SELECT FROM customers WHERE id = " + app.keyOn(shard);
    }

    private static Connection begin(String... statements) throws SQLException {
        Connection connection = app.dataSource().getConnection();
        connection.setAutoCommit(false);
        for (String sql : statements) {
            connection.createStatement().execute(sql);
        }
        return connection;
    }

    /** Runs {@code sql}, commits and closes. The result is "committed" or the failure's SQLSTATE. */
    private static CompletableFuture<String> startCommit(Connection connection, String sql) {
        return startTask(() -> {
            try (connection) {
                connection.createStatement().execute(sql);
                connection.commit();
                return "committed";
            } catch (SQLException e) {
                return e.getSQLState();
            }
        });
    }

    private static <T> CompletableFuture<T> startTask(Callable<T> task) {
        return Threads.named("test").submitCompletable(task);
    }
}
