package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.catalog.Move;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.Gate;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Transfer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the shards themselves enforce, against writers that know nothing of the ring. */
class GuardRulesTest {

    @Nested
    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    class DuringAMove {

        @AutoClose
        private final Bank bank = new Bank();

        @BeforeAll
        void capture() {
            Hold hold = bank.holdAt(Milestone.CAPTURED);
            bank.start();
            hold.arrival();
        }

        @Test
        void aNullKeyAndAChangeOfKeyAreRefused() {
            Psql home = bank.psql("home").run("INSERT INTO notes VALUES (" + bank.staying + ", 1, 'kept')");

            assertThat(home.outcomeOf("INSERT INTO notes VALUES (NULL, 1)")).isEqualTo("RS002");
            assertThat(home.outcomeOf("UPDATE notes SET account_id = NULL")).isEqualTo("RS002");
            assertThat(home.outcomeOf("UPDATE notes SET account_id = account_id + 1"))
                    .isEqualTo("RS003");
        }

        @ParameterizedTest
        @ValueSource(strings = {"accounts", "notes", "early_notes"})
        void truncateIsRefusedOnBothEnds(String relation) {
            assertThat(bank.psql("home").outcomeOf("TRUNCATE " + relation)).isEqualTo("RS004");
            assertThat(bank.psql("s1").outcomeOf("TRUNCATE " + relation)).isEqualTo("RS004");
        }

        @Test
        void aSessionInTheReplicaRoleIsGuardedToo() {
            String replica = "SET session_replication_role = replica; ";

            assertThat(loggedByDeposit(bank.psql("home").run(replica))).containsExactly(String.valueOf(bank.moving));
            assertThat(bank.psql("s1").outcomeOf(replica + "INSERT INTO notes VALUES (" + bank.staying + ", 1)"))
                    .isEqualTo("RS001");
        }

        @Test
        void anotherRoleWithItsOwnSearchPathCanWriteAndIsLogged() {
            Psql clerk =
                    bank.superuser(bank.cluster.databases.get("home").name()).run("""
                    CREATE ROLE clerk;
                    GRANT SELECT, UPDATE ON accounts TO clerk;
                    CREATE SCHEMA own AUTHORIZATION clerk;
                    GRANT USAGE ON SCHEMA own TO PUBLIC;
                    CREATE FUNCTION own.to_jsonb(record) RETURNS jsonb LANGUAGE plpgsql AS 'BEGIN RETURN ''{}''; END';
                    SET search_path = own, pg_catalog, public;
                    SET ROLE clerk
                    """);

            assertThat(loggedByDeposit(clerk)).containsExactly(String.valueOf(bank.moving));
        }

        private List<String> loggedByDeposit(Psql writer) {
            Psql home = bank.psql("home").run("DELETE FROM ringshard.change");
            writer.run(Bank.deposit(bank.moving)).run(Bank.deposit(bank.staying));
            return home.strings("SELECT row_key ->> 'f1' FROM ringshard.change");
        }
    }

    @Nested
    class AtTheHandOver {

        @AutoClose
        private final Bank bank = new Bank();

        @Test
        void theLocksOfPgDumpDoNotHoldItUp() {
            Hold hold = bank.holdAt(Milestone.VERIFIED);
            Job job = bank.start();
            hold.arrival();
            bank.psql("home").run("""
                    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
                    LOCK TABLE accounts, notes, tickets, ringshard.gate, ringshard.change, ringshard.transfer IN ACCESS SHARE MODE;
                    SELECT count(*) FROM accounts
                    """);
            hold.release();

            bank.assertEnds(job, Job.State.DONE);
        }

        @Test
        void aWriterThatWaitedAtTheGateIsRefusedWhateverItsSnapshot() {
            List<Psql> writers = Stream.of("READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE")
                    .map(level -> bank.psql("home").run("BEGIN ISOLATION LEVEL " + level + "; SELECT 1"))
                    .toList();
            Psql watcher = bank.psql("home");
            Hold hold = bank.holdAt(Milestone.LAST_DRAINED);
            Job job = bank.start();
            hold.arrival();
            List<CompletableFuture<String>> outcomes = writers.stream()
                    .map(writer -> writer.start("INSERT INTO notes VALUES (" + bank.moving + ", 1); COMMIT"))
                    .toList();
            watcher.awaitBlocked(writers.size());
            assertThat(watcher.outcomeOf(Bank.deposit(bank.staying))).isEqualTo("ok");
            hold.release();

            assertThat(outcomes).extracting(CompletableFuture::join).containsOnly("RS001");
            bank.assertEnds(job, Job.State.DONE);
        }

        @Test
        void aSnapshotFromBeforeTheRangesArrivedCannotEnterTheGate() throws SQLException {
            Connection s1 = bank.cluster.databases.get("s1").connect();
            Psql old = bank.cluster.closing(new Psql(s1)).run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
            bank.rebalance();
            int token = KeyFamily.INTEGER.token(bank.moving);

            assertThat(Gate.enter(s1, token, null).verdict()).isEqualTo(Gate.Verdict.LATE);
            old.run("ROLLBACK; BEGIN");
            assertThat(Gate.enter(s1, token, null).verdict()).isEqualTo(Gate.Verdict.OPEN);
        }

        @Test
        void aTransactionThatIsOlderThanAKeysArrivalFailsInsteadOfMissingItsRows() {
            bank.rebalance();
            bank.cluster.shards.put("s1", null, 3.0);
            long arriving = bank.accountIn(bank.nextRanges());
            Instance app = bank.instance;
            Function<Long, List<Long>> read = id -> app.shards.call(
                    id,
                    () -> app.jdbc
                            .sql("SELECT id FROM accounts WHERE id = " + id)
                            .query(Long.class)
                            .list());

            assertThatThrownBy(() -> app.inTransaction(bank.moving, Connection.TRANSACTION_REPEATABLE_READ, () -> {
                        assertThat(read.apply(bank.moving)).containsExactly(bank.moving);
                        bank.rebalance();
                        return read.apply(arriving);
                    }))
                    .rootCause()
                    .isInstanceOfSatisfying(
                            SQLException.class,
                            failure -> assertThat(failure.getSQLState()).isEqualTo("40001"));
        }

        @Test
        void twoChangesOfOwnershipAtOnceBothTakeEffect() {
            Session first = bank.cluster.closing(bank.cluster.connector.openHome());
            Session second = bank.cluster.closing(bank.cluster.connector.openHome());
            Ranges half = bank.nextRanges();

            CompletableFuture<Void> later = first.transaction("", () -> {
                new Ownership(first).capture(moveOf(half), "");
                CompletableFuture<Void> other = CompletableFuture.runAsync(
                        () -> second.transaction(
                                "", () -> new Ownership(second).capture(moveOf(Ranges.ALL.minus(half)), "")),
                        Threads.named("second"));
                bank.psql("home").awaitBlocked(1);
                return other;
            });
            later.join();

            assertThat(bank.psql("home")
                            .run(Bank.deposit(bank.moving))
                            .run(Bank.deposit(bank.staying))
                            .strings("SELECT DISTINCT move FROM ringshard.change"))
                    .hasSize(2);
        }

        private static Move moveOf(Ranges ranges) {
            return new Move(UUID.randomUUID(), new Transfer("home", "s1", ranges), 1, Move.State.COPYING, null, null);
        }
    }
}
