package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.jdbc.Threads;
import dev.ringshard.router.Router;
import dev.ringshard.testkit.PostgresCluster;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.boot.health.actuate.endpoint.HealthEndpoint;
import org.springframework.boot.health.contributor.Status;

/** Home and s1 have a server each, and s2 is on the shared one. Timeouts and pool sizes are the defaults. */
@Timeout(120)
class HungServerTest {

    private static final int FAILURE_DEADLINE_SECONDS = 10;

    private static PostgresCluster servers;
    private static Cluster cluster;
    private static App app;

    private final List<Connection> connections = new ArrayList<>();

    private interface SqlAction {
        void run() throws SQLException;
    }

    @BeforeAll
    static void startCluster() {
        servers = PostgresCluster.builder().servers(2).durable(false).start();
        cluster = new Cluster(List.of(
                servers.server(0).createDatabase(),
                servers.server(1).createDatabase(),
                Cluster.SERVER.createDatabase()));
        app = cluster.app()
                .shop()
                .property("management.endpoints.web.exposure.include", "health")
                .start();
    }

    @AfterEach
    void thawServers() throws SQLException {
        servers.servers().forEach(server -> server.thaw());
        for (Connection connection : connections) {
            connection.close();
        }
    }

    @AfterAll
    static void stopCluster() {
        app.close();
        servers.close();
    }

    @Test
    void workOnAHungShardFailsNamingItAndTheOthersAreServed() throws SQLException {
        Connection singleShard = begin(buildInsert("s1", "single"));
        Connection twoPhase = begin(buildInsert("s1", "two-phase"), buildInsert("s2", "two-phase"));
        Connection idle = begin(buildInsert("s1", "idle"));
        Connection writer = begin(buildInsert("s1", "writer"));
        Statement timed = begin(buildInsert("s1", "timed")).createStatement();
        timed.setQueryTimeout(1);
        Statement batch = begin(buildInsert("s1", "batch")).createStatement();
        batch.addBatch(buildInsert("s1", "batch"));
        cluster.database("s1")
                .execute("INSERT INTO orders (customer_id) SELECT %d FROM generate_series(1, 1500)"
                        .formatted(app.keyOn("s1")));
        ResultSet rows = connect().createStatement().executeQuery("SELECT id FROM orders");

        servers.server(1).freeze();
        CompletableFuture<SQLException> singleCommit = startFailing(singleShard::commit);
        CompletableFuture<SQLException> twoPhaseCommit = startFailing(twoPhase::commit);
        List<CompletableFuture<SQLException>> failures = new ArrayList<>(List.of(
                singleCommit,
                twoPhaseCommit,
                startFailing(() -> timed.execute(buildInsert("s1", "timed"))),
                startFailing(batch::executeBatch),
                startFailing(writer::setSavepoint),
                startFailing(() -> {
                    while (rows.next()) {
                        rows.getLong(1);
                    }
                })));
        for (int i = 0; i < 15; i++) {
            failures.add(startFailing(() -> execute("SELECT count(*) FROM orders")));
            failures.add(startFailing(() -> execute(buildInsert("s1", "autocommit"))));
        }

        assertThat(failures)
                .extracting(failure -> failure.join().getMessage())
                .allSatisfy(message -> assertThat(message).containsIgnoringCase("shard s1"));
        assertThat(singleCommit.join().getSQLState()).isEqualTo("08007");
        assertThat(twoPhaseCommit.join().getSQLState()).isEqualTo("40000");
        assertThatThrownBy(() -> idle.createStatement().execute(buildInsert("s1", "idle")))
                .hasMessageContaining("shard s1");
        assertOnlyShardFails("s1");
        try (App second = cluster.app().shop().start()) {
            assertThat(second.jdbc().sql(buildInsert("s2", "second instance")).update())
                    .isOne();
        }

        servers.server(1).thaw();
        awaitRecovery("s1");
        assertThat(cluster.everywhere("SELECT note FROM orders WHERE note = 'two-phase'"))
                .isEmpty();
    }

    @Test
    void aHungHomeLeavesTheOtherShardsServedAndItsCommitsUnknown() throws SQLException {
        Connection decidedOnHome = begin(buildInsert("home", "atomic"), buildInsert("s1", "atomic"));
        String lockedUpdate = "UPDATE customers SET name = 'updated' WHERE id = " + app.keyOn("s1");
        execute("INSERT INTO customers (id) VALUES (" + app.keyOn("s1") + ")");
        decidedOnHome.createStatement().execute(lockedUpdate);

        servers.server(0).freeze();
        CompletableFuture<SQLException> commit = startFailing(decidedOnHome::commit);
        CompletableFuture<SQLException> unsharded = startFailing(() -> execute("SELECT * FROM countries"));
        // Together they fill the pool of s1, where the transaction in doubt keeps its row locked.
        List<CompletableFuture<SQLException>> lockWaiters = new ArrayList<>();
        for (int i = 0; i < 10; i++) {
            lockWaiters.add(startFailing(() -> execute(lockedUpdate)));
        }
        // The planner asks home about a name that it does not know.
        CompletableFuture<Integer> newStatement = CompletableFuture.supplyAsync(
                        () -> app.jdbc()
                                .sql("SELECT bit_count(B'101')::int + count(*)::int FROM customers WHERE id = ?")
                                .param(app.keyOn("s2"))
                                .query(Integer.class)
                                .single(),
                        Threads.named("test"))
                .orTimeout(FAILURE_DEADLINE_SECONDS, TimeUnit.SECONDS);

        assertThat(commit.join().getSQLState()).isEqualTo("08007");
        assertThat(unsharded.join().getMessage()).containsIgnoringCase("shard home");
        assertThat((Throwable) CompletableFuture.anyOf(lockWaiters.toArray(CompletableFuture<?>[]::new))
                        .join())
                .hasMessageContaining("shard home")
                .hasFieldOrPropertyWithValue("SQLState", "55P03");
        assertThat(newStatement.join()).isEqualTo(2);
        await().until(() -> !app.bean(Router.class).view().isLeased());
        assertOnlyShardFails("home");

        servers.server(0).thaw();
        awaitRecovery("home");
        await().atMost(Duration.ofSeconds(30))
                .until(() -> cluster.everywhere("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()")
                        .isEmpty());
        assertThat(cluster.everywhere("SELECT note FROM orders WHERE note = 'atomic'"))
                .isIn(List.of(), List.of("home:atomic", "s1:atomic"));
        await().until(() -> app.bean(Router.class).view().isLeased());
    }

    private static void assertOnlyShardFails(String hungShard) throws SQLException {
        for (String shard : cluster.names()) {
            if (shard.equals(hungShard)) {
                assertThatThrownBy(() -> execute(buildInsert(shard, "probe")))
                        .hasMessageContainingAll("shard " + shard, "has not responded");
            } else {
                execute(buildInsert(shard, "probe"));
            }
        }
        HealthEndpoint health = app.bean(HealthEndpoint.class);
        await().until(() ->
                health.healthForPath("ringshard").getStatus().getCode().equals("DEGRADED"));
        assertThat(health.health().getStatus()).isEqualTo(Status.UP);
    }

    private static void awaitRecovery(String shard) {
        await().ignoreExceptions().untilAsserted(() -> execute(buildInsert(shard, "recovered")));
    }

    private static String buildInsert(String shard, String note) {
        return "INSERT INTO orders (customer_id, note) VALUES (%d, '%s')".formatted(app.keyOn(shard), note);
    }

    private static void execute(String sql) throws SQLException {
        try (Connection connection = app.dataSource().getConnection()) {
            connection.createStatement().execute(sql);
        }
    }

    private Connection connect() throws SQLException {
        connections.add(app.dataSource().getConnection());
        return connections.getLast();
    }

    private Connection begin(String... statements) throws SQLException {
        Connection connection = connect();
        connection.setAutoCommit(false);
        for (String sql : statements) {
            connection.createStatement().execute(sql);
        }
        return connection;
    }

    /** Runs {@code action} on a new thread. The future fails unless the action throws within the deadline. */
    private static CompletableFuture<SQLException> startFailing(SqlAction action) {
        AssertionError unexpectedSuccess = new AssertionError("The action succeeded"); // Records the caller's line.
        return CompletableFuture.supplyAsync(
                        () -> {
                            try {
                                action.run();
                            } catch (SQLException e) {
                                return e;
                            }
                            throw unexpectedSuccess;
                        },
                        Threads.named("test"))
                .orTimeout(FAILURE_DEADLINE_SECONDS, TimeUnit.SECONDS);
    }
}
