package dev.ringshard.commit;

import static dev.ringshard.commit.Accounts.APP;
import static dev.ringshard.commit.Accounts.CLUSTER;
import static dev.ringshard.commit.Accounts.SMALL;
import static dev.ringshard.commit.Accounts.awaitBlocked;
import static dev.ringshard.commit.Accounts.balances;
import static dev.ringshard.commit.Accounts.begin;
import static dev.ringshard.commit.Accounts.deposit;
import static dev.ringshard.commit.Accounts.finish;
import static dev.ringshard.commit.Accounts.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.Cluster;
import dev.ringshard.StatementRefusedException;
import dev.ringshard.jdbc.Session;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** Commits on several shards while nothing crashes. The rebalancer's CrashPointsTest has the rest. */
class TwoPhaseCommitTest {

    private final long home = Accounts.on("home");
    private final long a = Accounts.on("s1");
    private final long b = Accounts.on("s2");

    @AfterEach
    void nothingStaysPrepared() {
        Accounts.assertNothingPrepared();
    }

    @ParameterizedTest
    @ValueSource(ints = {Connection.TRANSACTION_READ_COMMITTED, Connection.TRANSACTION_SERIALIZABLE})
    void oneConnectionCommitsAndRollsBackOnAnyShards(int isolation) throws SQLException {
        try (Connection connection = begin(APP)) {
            connection.setTransactionIsolation(isolation);
            run(connection, deposit(a), deposit(b), "SELECT count(*) FROM journal");
            connection.commit();
            assertThat(balances(home, a, b)).containsExactly(0L, 1L, 1L);

            run(connection, deposit(a), deposit(home), deposit(b));
            connection.rollback();
            run(connection, deposit(a), deposit(home));
            Savepoint savepoint = connection.setSavepoint();
            run(connection, deposit(b));
            connection.rollback(savepoint);
            connection.setAutoCommit(true);
            assertThat(balances(home, a, b)).containsExactly(1L, 2L, 1L);
        }
    }

    @Test
    void theDecisionsOfFinishedCommitsArePruned() {
        await().until(() -> {
            finish(begin(APP, deposit(a), deposit(b))).join();
            return decisions() > 0;
        });
        await().until(() -> decisions() == 0);
    }

    @Test
    void severalKeysOnOneShardNeedNoPrepareAndNoCatalog() throws SQLException {
        long neighbour = Accounts.on("s1");
        try (Connection catalog = CLUSTER.database("home").connect()) {
            run(catalog, "BEGIN; LOCK TABLE ringshard.decision");
            Connection connection = begin(APP, deposit(a), deposit(neighbour), "SELECT FROM accounts WHERE id = " + b);
            assertThat(finish(connection).join()).isEqualTo("ok");
        }
        assertThat(balances(a, neighbour)).containsExactly(1L, 1L);
    }

    @Test
    void aDeferredConstraintOnAnyShardRollsBackThemAll() throws SQLException {
        String twoCards = "INSERT INTO cards VALUES (%1$d, 1), (%1$d, 1)";
        for (String broken :
                List.of(twoCards.formatted(a), twoCards.formatted(home), "INSERT INTO journal VALUES ('x'), ('x')")) {
            assertThat(finish(begin(APP, deposit(home), deposit(a), deposit(b)), broken)
                            .join())
                    .isEqualTo("23505");
        }
        assertThat(balances(home, a, b)).containsOnly(0L);
    }

    @Test
    void aFailedStatementOnOneWriterRollsBackTheOthers() throws SQLException {
        try (Connection connection = begin(APP, deposit(a), deposit(b))) {
            assertThatThrownBy(() -> run(connection, "INSERT INTO accounts (id) VALUES (" + a + ")"))
                    .hasMessageContaining("duplicate key");
            assertThatThrownBy(() -> run(connection, deposit(b))).hasFieldOrPropertyWithValue("SQLState", "25P02");
            connection.commit(); // Like the driver's, it rolls a failed transaction back without an error.
        }
        assertThat(balances(a, b)).containsOnly(0L);
    }

    @Test
    void notificationsAndTemporaryTablesOnHomeCommitWithTheRest() throws SQLException {
        try (Connection listener = CLUSTER.database("home").connect()) {
            run(listener, "LISTEN paid");
            for (String onHome : List.of("SELECT 1", "INSERT INTO journal VALUES (gen_random_uuid())")) {
                Connection connection =
                        begin(APP, deposit(a), deposit(b), onHome, "NOTIFY paid", "CREATE TEMP TABLE scratch ()");
                assertThat(finish(connection).join()).isEqualTo("ok");
                assertThat(listener.unwrap(PGConnection.class).getNotifications(10_000))
                        .hasSize(1);
            }
        }
        assertThat(balances(a, b)).containsOnly(2L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"SET LOCAL ROLE clerk", "SET ROLE clerk"})
    void aTransactionThatChangesItsRoleCommits(String setRole) throws SQLException {
        try (Connection admin = Cluster.SERVER.connectAsSuperuser("postgres")) {
            run(admin, """
                    DO 'BEGIN CREATE ROLE clerk; EXCEPTION WHEN duplicate_object THEN END'; GRANT clerk TO %s
                    """.formatted(CLUSTER.database("home").username()));
        }
        assertThat(finish(begin(APP, setRole, deposit(home), deposit(a), deposit(b)))
                        .join())
                .isEqualTo("ok");
        assertThat(balances(home, a, b)).containsOnly(1L);
    }

    @Test
    void aReadOnlyTransactionMayCallUnknownFunctionsUnderSeveralKeys() throws SQLException {
        Connection connection = begin(APP);
        connection.setReadOnly(true);
        assertThat(finish(connection, () -> {
                            for (long key : List.of(home, a)) {
                                runUnder(key, connection, "SELECT anything()");
                            }
                        })
                        .join())
                .isEqualTo("ok");
    }

    private static void runUnder(long key, Connection connection, String sql) {
        APP.shards().run(key, () -> new JdbcTemplate(new SingleConnectionDataSource(connection, true)).execute(sql));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INSERT INTO alerts VALUES (%d)",
                "SELECT alert(%d)",
                "SELECT pg_catalog.pg_notify('low', '') FROM accounts WHERE id = %d",
                "CREATE TEMP TABLE copy ON COMMIT DROP AS SELECT * FROM accounts WHERE id = %d",
                "DECLARE later CURSOR WITH HOLD FOR SELECT * FROM accounts WHERE id = %d"
            })
    void whatCannotBePreparedIsRefusedBesideASecondKeyEvenOnOneShard(String template) throws SQLException {
        String unpreparable = template.formatted(a);
        long neighbour = Accounts.on("s1");
        try (Connection connection = begin(APP, deposit(a), deposit(neighbour))) {
            assertThatThrownBy(() -> runUnder(a, connection, unpreparable))
                    .rootCause()
                    .isInstanceOf(StatementRefusedException.class)
                    .hasMessageContaining("cannot prepare");
            connection.rollback();

            run(connection, deposit(a));
            runUnder(a, connection, unpreparable);
            Savepoint beforeRefusal = connection.setSavepoint();
            assertThatThrownBy(() -> run(connection, deposit(neighbour))).hasMessageContaining("cannot prepare");
            connection.rollback(beforeRefusal);
            connection.commit();
        }
        assertThat(balances(a, neighbour)).containsExactly(1L, 0L);
    }

    @Test
    void aNotificationThatRoutingCannotSeeRollsBackEveryShard() throws SQLException {
        try (Connection connection = begin(APP, deposit(home), deposit(a), deposit(b))) {
            runUnder(a, connection, "SELECT hidden_notify()");
            assertThatThrownBy(connection::commit).hasMessageContainingAll("rolled back", "s1 cannot prepare");
        }
        assertThat(balances(home, a, b)).containsOnly(0L);
    }

    @Test
    void anAdvisoryLockIsKeptUntilEveryShardHasCommitted() throws SQLException {
        String lock = "SELECT pg_advisory_xact_lock(7)";
        Accounts.Work addOne = () -> {
            for (int round = 0; round < 25; round++) {
                try (Connection connection = begin(APP, lock)) {
                    // Nothing but the advisory lock keeps another's update out between this read and its write.
                    long next = balances(b).getFirst() + 1;
                    run(connection, deposit(home), "UPDATE accounts SET balance = %d WHERE id = %d".formatted(next, b));
                    connection.commit();
                }
            }
        };
        assertThat(List.of(finish(begin(APP), addOne), finish(begin(APP), addOne), finish(begin(APP), addOne)))
                .extracting(CompletableFuture::join)
                .containsOnly("ok");
        assertThat(balances(home, b)).containsOnly(75L);

        assertThat(finish(begin(APP, lock, deposit(a), deposit(b)), "NOTIFY paid")
                        .join())
                .isEqualTo(StatementRefusedException.SQL_STATE);
    }

    @Test
    void aCommitDoesNotWaitForHomesPoolWhileItsBorrowersWaitForTheCommit() throws SQLException {
        Connection committer = begin(SMALL, deposit(a), deposit(b));
        Connection holdsHome = begin(SMALL, "SELECT count(*) FROM journal");
        CompletableFuture<String> waiter = finish(holdsHome, deposit(a));
        awaitBlocked(deposit(a), Duration.ZERO);

        assertThat(finish(committer).join()).isEqualTo("ok");
        assertThat(waiter.join()).isEqualTo("ok");
        assertThat(balances(a, b)).containsExactly(2L, 1L);
    }

    @Test
    void aTransactionGetsAConnectionThoughTheShardsPoolsAreFullOfItsWaiters() throws SQLException {
        Connection holder = begin(SMALL, deposit(a));
        Connection inPool = begin(SMALL, deposit(b));
        Connection inReserve = begin(SMALL, deposit(home), "SELECT FROM accounts WHERE id = " + b);
        List<CompletableFuture<String>> all = List.of(
                finish(inPool, deposit(a)), finish(inReserve, deposit(a)), finish(holder, deposit(Accounts.on("s2"))));

        assertThat(all).extracting(CompletableFuture::join).containsOnly("ok");
        assertThat(balances(a)).containsExactly(3L);
    }

    @Test
    void theDecisionIsFlushedWhateverSynchronousCommitSays() throws SQLException {
        try (Session catalog = new Session("home", CLUSTER.database("home").connect())) {
            catalog.execute("BEGIN; SET synchronous_commit = off");
            catalog.call("SELECT ringshard.decide(gen_random_uuid(), ?, '{}')", System.currentTimeMillis());
            assertThat(catalog.strings("SHOW synchronous_commit")).containsExactly("on");
        }
    }

    @Test
    void aRollbackStillStandsOnceItIsPruned() throws SQLException {
        GlobalId old = new GlobalId(
                UUID.randomUUID(),
                UUID.randomUUID(),
                Instant.now().minus(Duration.ofDays(2)).toEpochMilli());
        try (Session catalog = new Session("home", CLUSTER.database("home").connect());
                Connection committer = CLUSTER.database("home").connect()) {
            committer.setAutoCommit(false);
            run(committer, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1");
            assertThat(new Decisions(catalog).settle(old)).isFalse();
            await().until(() -> !catalog.isTrue("SELECT true FROM ringshard.decision WHERE id = ?", old.id()));

            assertThatThrownBy(() -> Decisions.commit(committer, false, old, List.of("s1")))
                    .hasMessageContaining("over a day ago");
        }
    }

    private static long decisions() {
        return CLUSTER.on("home")
                .sql("SELECT count(*) FROM ringshard.decision WHERE commits")
                .query(Long.class)
                .single();
    }
}
