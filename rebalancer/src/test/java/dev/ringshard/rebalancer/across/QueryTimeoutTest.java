package dev.ringshard.rebalancer.across;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.ringshard.rebalancer.Instance;
import dev.ringshard.router.View;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.test.util.ReflectionTestUtils;

/** A query timeout or {@code abort()} ends an execution in whichever stage it is. */
@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class QueryTimeoutTest {

    private static TwinCluster twins;
    private static Instance instance;

    private final List<Connection> connections = new ArrayList<>();
    private Connection connection;
    private Statement statement;

    @BeforeAll
    static void startCluster() {
        twins = new TwinCluster();
        instance = twins.startInstance("");
    }

    @AfterAll
    static void stopCluster() throws Exception {
        instance.close();
        twins.close();
    }

    @BeforeEach
    void openStatement() throws SQLException {
        connection = register(instance.dataSource.getConnection());
        statement = connection.createStatement();
        statement.setQueryTimeout(1);
    }

    @AfterEach
    void closeConnections() throws SQLException {
        for (Connection each : connections) {
            each.close();
        }
    }

    @Test
    void planningThatWaitsForALockTimesOut() throws SQLException {
        for (String shard : twins.cluster.databases.keySet()) {
            holdLock(shard, "LOCK TABLE accounts");
        }
        assertTimesOut(() -> statement.execute("SELECT count(DISTINCT name) FROM accounts"));
    }

    /** Each entry is shorter than the timeout. */
    @Test
    void batchEntriesShareOneDeadline() throws SQLException {
        for (int i = 0; i < 3; i++) {
            statement.addBatch("UPDATE accounts SET name = 'late' || pg_sleep(0.4) WHERE number = 1");
        }
        statement.addBatch("UPDATE accounts SET name = 'late'");
        assertTimesOut(statement::executeBatch);
        assertThat(twins.cluster.everywhere("SELECT id FROM accounts WHERE name = 'late'"))
                .isEmpty();
    }

    /** The lookup waits for most of the timeout, and the statement then needs most of another. */
    @Test
    void aLookupAndItsStatementShareOneDeadline() throws SQLException {
        Connection holder = holdLock("home", "LOCK TABLE accounts");
        CompletableFuture<Throwable> release = CompletableFuture.supplyAsync(
                () -> catchThrowable(() -> holder.createStatement().execute("SELECT pg_sleep(0.7); ROLLBACK")));
        assertTimesOut(() -> statement.execute("SELECT pg_sleep(0.7) FROM accounts WHERE number = 6"));
        assertThat(release.join()).isNull();
    }

    @Test
    void aDeferredCheckThatWaitsForALockTimesOut() throws SQLException {
        twins.cluster.databases.values().forEach(database -> database.execute("""
                CREATE FUNCTION wait_at_commit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); RETURN NULL; END';
                CREATE CONSTRAINT TRIGGER wait_at_commit AFTER UPDATE ON accounts INITIALLY DEFERRED
                FOR EACH ROW WHEN (NEW.name = 'deferred') EXECUTE FUNCTION wait_at_commit()
                """));
        assertTimesOut(() -> statement.execute("UPDATE accounts SET name = 'deferred'"));
        assertThat(twins.cluster.everywhere("SELECT id FROM accounts WHERE name = 'deferred'"))
                .isEmpty();
    }

    /** The pool's own timeout is 2 s, and has another SQLSTATE. */
    @Test
    void aWaitForAPooledConnectionTimesOut() throws SQLException {
        for (int i = 0; i < instance.router.pools().of("home").getMaximumPoolSize(); i++) {
            Connection borrower = register(instance.dataSource.getConnection());
            borrower.setAutoCommit(false);
            borrower.createStatement().execute("SELECT 1");
        }
        assertTimesOut(() -> statement.execute("SELECT 1"));
    }

    @Test
    void aTimeoutAbortsTheTransactionAndCancelsNoLaterStatement() throws SQLException {
        connection.setAutoCommit(false);
        assertTimesOut(() -> statement.execute("SELECT pg_sleep(60) FROM accounts"));
        assertThatThrownBy(() -> statement.execute("SELECT 1")).hasFieldOrPropertyWithValue("SQLState", "25P02");
        connection.rollback();
        assertThat(statement.execute("SELECT pg_sleep(0.01) FROM accounts")).isTrue();
    }

    @Test
    void theDriversDefaultTimeoutCoversTheWholeStatement() throws SQLException {
        try (Instance limited = twins.startInstance("queryTimeout=1");
                Connection limitedConnection = limited.dataSource.getConnection();
                Statement update = limitedConnection.createStatement()) {
            assertThat(update.getQueryTimeout()).isEqualTo(1);
            // The shards take turns, and each has about 10 of the 30 rows.
            assertTimesOut(() -> update.execute("UPDATE accounts SET name = name || pg_sleep(0.05)"));
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"SELECT pg_sleep(60) FROM accounts WHERE id = 1", "UPDATE accounts SET name = pg_sleep(60)"})
    void abortReleasesEachInFlightCountOnce(String sql) throws SQLException {
        String sleepers = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
        for (int round = 0; round < 5; round++) {
            Connection aborted = instance.dataSource.getConnection();
            CompletableFuture<Throwable> failure = CompletableFuture.supplyAsync(
                    () -> catchThrowable(() -> aborted.createStatement().execute(sql)));
            await().pollInterval(Duration.ofMillis(10))
                    .until(() ->
                            !twins.cluster.everywhere("SELECT pid " + sleepers).isEmpty());
            View view = instance.router.view();
            aborted.abort(Runnable::run);

            assertThat(failure.join()).isInstanceOf(SQLException.class);
            assertThat(aborted.isClosed()).isTrue();
            assertThat((AtomicInteger) ReflectionTestUtils.getField(view, "fanOuts"))
                    .hasValue(0);
            AtomicIntegerArray counts = (AtomicIntegerArray) ReflectionTestUtils.getField(view, "unchecked");
            assertThat(IntStream.range(0, counts.length()).map(counts::get)).containsOnly(0);
            // A backend notices a closed socket only when it next uses it.
            twins.cluster.everywhere("SELECT pg_terminate_backend(pid, 10000) " + sleepers);
        }
    }

    private Connection holdLock(String shard, String sql) throws SQLException {
        Connection holder = register(twins.cluster.databases.get(shard).connect());
        holder.setAutoCommit(false);
        holder.createStatement().execute(sql);
        return holder;
    }

    private Connection register(Connection opened) {
        connections.add(opened);
        return opened;
    }

    private static void assertTimesOut(ThrowingCallable execution) {
        assertThatThrownBy(execution).hasFieldOrPropertyWithValue("SQLState", "57014");
    }
}
