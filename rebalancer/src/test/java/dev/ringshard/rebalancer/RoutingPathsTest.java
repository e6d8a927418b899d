package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.rebalancer.plan.Planner;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ranges;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The checked and the unchecked path, at the moments of a move when they differ. */
class RoutingPathsTest {

    private static final String READ = "SELECT value FROM counters WHERE id = ";

    private final TestCluster cluster = new TestCluster(Counters.SCHEMA, Counters.TABLES);
    private final CountDownLatch held = new CountDownLatch(1);
    private final Semaphore release = new Semaphore(0);
    private Instance instance;
    private Connection connection;
    private long moving;
    private long staying;

    @BeforeEach
    void start() throws SQLException {
        cluster.databases
                .get("home")
                .execute(Counters.ROWS + "; INSERT INTO entries SELECT id + 1000, id, 7 FROM counters");
        instance = cluster.startInstance(Migrations.NONE, Duration.ofSeconds(1));
        cluster.addShard("s1");
        await().until(() -> instance.router.view().cluster().shards().values().stream()
                        .filter(Shard::ready)
                        .count()
                == 2);
        cluster.startRebalancer();
        Ranges leaving = Planner.transfers(cluster.state()).getFirst().ranges();
        moving = LongStream.range(0, Counters.KEYS)
                .filter(key -> leaving.contains(KeyFamily.INTEGER.token(key)))
                .findFirst()
                .orElseThrow();
        staying = LongStream.range(0, Counters.KEYS)
                .filter(key -> !leaving.contains(KeyFamily.INTEGER.token(key)))
                .findFirst()
                .orElseThrow();
        connection = cluster.closing(instance.dataSource.getConnection());
    }

    @AfterEach
    void stop() throws Exception {
        release.release(100);
        cluster.close();
    }

    private List<String> run(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setFetchSize(1);
            List<String> values = new ArrayList<>();
            if (statement.execute(sql)) {
                for (ResultSet row = statement.getResultSet(); row.next(); ) {
                    values.add(row.getString(1));
                }
            }
            return values;
        }
    }

    /** Keeps the router from renewing, and so from learning anything, until the returned connection closes. */
    private Connection breakLease() throws SQLException {
        Connection blocker = cluster.closing(cluster.databases.get("home").connect());
        blocker.setAutoCommit(false);
        blocker.createStatement().execute("SELECT FROM ringshard.lease FOR UPDATE");
        await().until(() -> !instance.router.view().isLeased());
        return blocker;
    }

    private Job holdAt(Milestone wanted) throws InterruptedException {
        cluster.listener = (move, milestone) -> {
            if (milestone == wanted) {
                held.countDown();
                release.acquireUninterruptibly();
            }
        };
        Job job = cluster.jobs.start(null, null);
        assertThat(held.await(30, TimeUnit.SECONDS)).isTrue();
        return job;
    }

    private void assertMustBeRunAgain(String sql) {
        assertThatThrownBy(() -> run(sql))
                .isInstanceOfSatisfying(
                        SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("40001"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                READ,
                "UPDATE counters SET value = 1 WHERE id = ",
                "SELECT 1 / count(*) FROM counters WHERE id = "
            })
    void aFormerOwnersResultCountOrErrorIsNotReturnedAfterTheLeaseBroke(String sql) throws SQLException {
        connection.setAutoCommit(false);
        run(READ + moving);
        Connection blocker = breakLease();
        assertThat(cluster.rebalance().state()).isEqualTo(Job.State.DONE);
        blocker.close();
        await().until(() -> instance.router.view().isLeased()); // A new lease must not vouch for the old one's work.

        assertMustBeRunAgain(sql + moving);
        connection.rollback();
        assertThat(run(READ + moving)).containsExactly("0");
    }

    @Test
    void aBrokenLeaseCostsNothingWhereTheKeyStayedAndAnOldRingStillFindsTheOwner() throws SQLException {
        connection.setAutoCommit(false);
        run(READ + staying);
        breakLease();
        assertThat(run(READ + staying)).containsExactly("0");
        connection.setAutoCommit(true);

        assertThat(cluster.rebalance().state()).isEqualTo(Job.State.DONE);
        run("UPDATE counters SET value = 5 WHERE id = " + moving);
        assertThat(instance.router.activity().of("home").redirects().sum()).isOne();
        assertThat(instance.router.view().cluster().ring().version()).isOne();
        assertThat(cluster.on("s1").sql(READ + moving).query(Long.class).single())
                .isEqualTo(5);
        assertThat(run("SELECT counter_id FROM entries WHERE id = " + (1000 + moving)))
                .containsExactly("" + moving);
    }

    @Test
    void aKeyThatLeftAndCameBackWasNotOwnedAllAlong() throws SQLException {
        connection.setAutoCommit(false);
        run(READ + moving);
        breakLease();
        cluster.rebalance();
        cluster.shards.put("s1", null, 0.0);
        assertThat(cluster.rebalance().state()).isEqualTo(Job.State.DONE);
        assertMustBeRunAgain(READ + moving);
    }

    @Test
    void theGateIsEnteredAfterTheSettingsAndBeforeTheFirstSavepoint() throws Exception {
        holdAt(Milestone.HONOURED);
        connection.setAutoCommit(false);
        run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
        Savepoint savepoint = connection.setSavepoint();
        assertThat(run("SELECT current_setting('transaction_isolation') FROM counters WHERE id = " + moving))
                .containsExactly("repeatable read");
        connection.rollback(savepoint);
        assertThat(cluster.on("home")
                        .sql(
                                "SELECT mode FROM pg_locks WHERE relation = 'ringshard.gate'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")
                        .query(String.class)
                        .list())
                .containsExactly("RowShareLock");
    }

    @Test
    void aLoneStatementOnTheCheckedPathGivesAllItsRowsWhateverItsFetchSize() throws Exception {
        holdAt(Milestone.HONOURED);
        assertThat(run("SELECT g FROM counters, generate_series(1, 3) g WHERE id = " + moving))
                .containsExactly("1", "2", "3");
    }

    @ParameterizedTest
    @ValueSource(strings = {"SELECT value FROM counters WHERE id = %d", "SELECT count(*) FROM entries WHERE id = -%d"})
    void aRouterOpensTheTargetItselfWhenTheRebalancerStopsAfterThePointOfNoReturn(String sql) throws Exception {
        Job job = holdAt(Milestone.GONE);
        assertThat(run(sql.formatted(moving))).containsExactly("0");
        assertThat(cluster.on("s1")
                        .sql("SELECT state FROM ringshard.transfer")
                        .query(String.class)
                        .list())
                .containsExactly("open");
        release.release();
        assertThat(cluster.awaitEnd(job).state()).isEqualTo(Job.State.DONE);
    }

    @ParameterizedTest
    @EnumSource(names = {"VERIFIED", "PUBLISHED"})
    void aLookupByIdSeesNoCopyOfARowThatWasDeleted(Milestone milestone) throws Exception {
        holdAt(milestone);
        long id = 1000 + moving;
        run("DELETE FROM entries WHERE id = " + id);
        for (long near : List.of(moving, staying)) {
            connection.setAutoCommit(false);
            run(READ + near);
            assertThat(run("SELECT id FROM entries WHERE id = " + id)).isEmpty();
            assertThat(run("SELECT id FROM entries WHERE id IN (%d, %d)".formatted(id, 1000 + staying)))
                    .containsExactly("" + (1000 + staying));
            connection.setAutoCommit(true);
        }
    }

    @Test
    void aMoveThatFailsAfterThePointOfNoReturnStaysAnnouncedUntilItIsPublished() throws Exception {

        cluster.databases.get("home").execute("""
                CREATE FUNCTION ringshard.watch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE EXCEPTION 'withdrawn early'; END $$;
                CREATE TRIGGER watch BEFORE UPDATE ON ringshard.move FOR EACH ROW
                    WHEN (OLD.announced AND NOT NEW.announced AND NEW.state <> 'CLEANING_UP') EXECUTE FUNCTION ringshard.watch()
                """);
        cluster.listener = (move, milestone) -> {
            if (milestone == Milestone.GONE) {
                throw new IllegalStateException("a fault that does not pass");
            }
        };
        Job job = cluster.rebalance();
        assertThat(job.error()).isNull();
        assertThat(job.state()).isEqualTo(Job.State.DONE);
    }

    @Test
    void aSnapshotFromBeforeAKeysArrivalIsNotUsedForIt() throws SQLException {
        cluster.rebalance();
        connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
        connection.setAutoCommit(false);
        run(READ + staying);
        cluster.shards.put("s1", null, 0.0);
        assertThat(cluster.rebalance().state()).isEqualTo(Job.State.DONE);
        await().until(() -> instance.shards.shardOf(moving).equals("home"));
        assertMustBeRunAgain(READ + moving);
    }
}
