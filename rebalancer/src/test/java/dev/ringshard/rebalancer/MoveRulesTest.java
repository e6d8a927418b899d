package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.catalog.Move;
import dev.ringshard.ownership.Gate;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The rules of a move, each in the situation in which rows would be lost or damaged without it. */
class MoveRulesTest {

    @AutoClose
    private final Bank bank = new Bank();

    private final TestCluster cluster = bank.cluster;

    @Test
    void aDrainTouchesNoRowOutsideItsRangesThoughAPrimaryKeyIsUsedAgain() {
        bank.rebalance();
        cluster.shards.put("s1", null, 3.0);
        long leaving = bank.accountIn(bank.nextRanges());
        long left = bank.accountIn(cluster.state().ring().rangesOf("home").minus(bank.nextRanges()));
        Psql home = bank.psql("home").run("INSERT INTO tickets VALUES (7, %d), (8, %<d)".formatted(leaving));
        Hold captured = bank.holdAt(Milestone.CAPTURED);
        Job job = bank.start();
        captured.arrival();

        home.run("DELETE FROM tickets; INSERT INTO tickets VALUES (8, " + left + ")");
        bank.psql("s1").run("INSERT INTO tickets VALUES (7, " + bank.moving + ")");
        captured.release();

        bank.assertEnds(job, Job.State.DONE);
        assertThat(cluster.everywhere("SELECT id || ' ' || account_id FROM tickets"))
                .containsExactly("8 " + left, "7 " + bank.moving);
    }

    @Test
    void rowsThatAPolicyBeginsToHideFailTheMoveAndAreNotLeftBehind() {
        Hold captured = bank.holdAt(Milestone.CAPTURED);
        Job job = bank.start();
        captured.arrival();
        Psql home = bank.psql("home").run("ALTER TABLE accounts ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
        captured.release();

        Job ended = cluster.awaitEnd(job);
        home.run("ALTER TABLE accounts DISABLE ROW LEVEL SECURITY");
        assertThat(ended.error()).contains("accounts", "row-level security");
        bank.assertEnds(job, Job.State.FAILED);
    }

    @Test
    void captureWaitsForAnEarlierWriterOfAPartitionEvenOnceItIsPrepared() {
        Psql writer =
                bank.psql("home").run("BEGIN; INSERT INTO early_notes VALUES (" + bank.moving + ", 1, 'unlogged')");
        Job job = bank.start();
        bank.awaitWaitingFor(job, "pid " + writer.pid + " on shard home");

        writer.run("PREPARE TRANSACTION 'early writer'");
        try {
            bank.awaitWaitingFor(job, "a prepared transaction on shard home");
            assertThat(bank.passed).isEmpty();
        } finally {
            writer.run("COMMIT PREPARED 'early writer'");
        }

        bank.assertEnds(job, Job.State.DONE);
        assertThat(bank.psql("s1").strings("SELECT body FROM notes")).containsExactly("unlogged");
    }

    @Test
    void rowsThatWouldBreakADeferrableUniqueConstraintAreNotHandedOver() {
        bank.rebalance();
        bank.psql("home").run("INSERT INTO tickets (account_id, code) VALUES (" + bank.staying + ", 'twice')");
        bank.psql("s1").run("INSERT INTO tickets (account_id, code) VALUES (" + bank.moving + ", 'twice')");
        cluster.shards.remove("s1");

        assertThat(bank.assertEnds(bank.start(), Job.State.FAILED).error())
                .contains("tickets", "one_code")
                .doesNotContain("twice");
    }

    @Test
    void aLongTransactionInsideTheGateIsNamedAndDelaysOnlyTheMove() {
        Hold verified = bank.holdAt(Milestone.VERIFIED);
        Job job = bank.start();
        verified.arrival();
        Psql slow = bank.psql("home").run("SET application_name = 'night batch'; BEGIN; " + Bank.deposit(bank.moving));
        verified.release();

        Job waiting = bank.awaitWaitingFor(job, "pid " + slow.pid + " on shard home (application 'night batch'");
        assertThat(waiting.longestPauseMillis()).isZero();
        assertThat(bank.psql("home")
                        .outcomeOf("SET lock_timeout = 1; INSERT INTO notes VALUES (" + bank.moving + ", 1)"))
                .isEqualTo("ok");

        slow.run("COMMIT");
        bank.assertEnds(job, Job.State.DONE);
        assertThat(bank.balances(bank.moving)).containsExactly("1");
    }

    @Test
    void aWriteThatCommitsWhileTheGateIsClosingMovesThoughTheDatabaseDefaultsToRepeatableRead() {
        Psql writer = bank.psql("home");
        writer.run("ALTER DATABASE " + cluster.databases.get("home").name()
                + " SET default_transaction_isolation = 'repeatable read'");
        AtomicReference<CompletableFuture<String>> commit =
                new AtomicReference<>(CompletableFuture.completedFuture("ok"));
        AtomicInteger deposits = new AtomicInteger();
        cluster.listener = (move, milestone) -> {
            bank.passed.add(milestone);
            if (milestone == Milestone.DRAIN_APPLIED
                    && bank.passed.contains(Milestone.HONOURED)
                    && commit.get().isDone()) {
                writer.run("BEGIN; " + Bank.deposit(bank.moving));
                deposits.incrementAndGet();
                // It commits as soon as the rebalancer queues for the gate, or else gives way to the next try.
                commit.set(writer.start("""
                        DO $$ BEGIN
                            WHILE clock_timestamp() < now() + interval '100 ms' AND NOT EXISTS (
                                SELECT FROM pg_locks WHERE relation = 'ringshard.gate'::regclass AND NOT granted) LOOP
                                PERFORM pg_sleep(0.001);
                            END LOOP;
                        END $$;
                        COMMIT"""));
            }
        };

        bank.rebalance();

        assertThat(commit.get().join()).isEqualTo("ok");
        assertThat(deposits).hasPositiveValue();
        assertThat(bank.balances(bank.moving)).containsExactly(deposits.toString());
    }

    @Test
    void aRewriteThatChangesValuesBehindTheGuardStopsTheHandOver() {
        Hold honoured = bank.holdAt(Milestone.HONOURED);
        Job job = bank.start();
        honoured.arrival();
        bank.psql("home").run("ALTER TABLE accounts ALTER balance TYPE bigint USING balance + 5");
        honoured.release();

        assertThat(bank.assertEnds(job, Job.State.FAILED).error()).contains("accounts", "changed on shard home");
        assertThat(bank.balances(bank.moving)).containsExactly("5");
    }

    @Test
    void aLateCallToOpenRevivesNeitherACancelledMoveNorOneWhoseRangesHaveLeftAgain() throws SQLException {
        Hold first = bank.holdAt(Milestone.VERIFIED);
        Job cancelled = bank.start();
        first.arrival();
        cluster.jobs.cancel(cancelled.id());
        bank.assertEnds(cancelled, Job.State.CANCELLED);
        first.release();
        bank.rebalance();
        cluster.shards.put("s1", null, 0.0);
        bank.rebalance();

        Psql s1 = bank.psql("s1");
        List<String> moves = s1.strings("SELECT move FROM ringshard.transfer");
        assertThat(moves).hasSize(3);
        try (Connection router = cluster.databases.get("s1").connect()) {
            for (String move : moves) {
                Gate.open(router, move);
                assertThat(s1.outcomeOf("INSERT INTO notes VALUES (" + bank.moving + ", 1)"))
                        .isEqualTo("RS001");
            }
        }
    }

    @Test
    void theRingIsPublishedInTheCommitThatEndsTheAnnouncement() {
        Psql home = bank.psql("home").run("""
                CREATE TABLE commits (ring_version bigint, announced boolean, place serial);
                CREATE FUNCTION note_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                    INSERT INTO commits SELECT ring_version, EXISTS (SELECT FROM ringshard.move WHERE announced) FROM ringshard.cluster;
                    RETURN NULL;
                END $$;
                CREATE CONSTRAINT TRIGGER noted AFTER UPDATE ON ringshard.move INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note_commit();
                CREATE CONSTRAINT TRIGGER noted AFTER UPDATE ON ringshard.cluster INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note_commit()
                """);

        bank.rebalance();

        assertThat(home.strings("""
                        SELECT DISTINCT ring_version || ' ' || announced FROM commits
                        WHERE place >= (SELECT min(place) FROM commits WHERE announced)
                        """)).containsExactlyInAnyOrder("1 true", "2 false");
    }

    @Test
    void aCancelAfterThePointOfNoReturnFinishesTheMove() {
        Hold gone = bank.holdAt(Milestone.GONE);
        Job job = bank.start();
        gone.arrival();

        cluster.jobs.cancel(job.id());

        assertThat(bank.assertEnds(job, Job.State.DONE).moves())
                .extracting(Job.MoveView::state)
                .containsExactly(Move.State.DONE);
        assertThat(bank.psql("s1").run(Bank.deposit(bank.moving)).strings("SELECT id FROM accounts WHERE balance = 1"))
                .containsExactly(String.valueOf(bank.moving));
    }

    @Test
    void aCancelKeepsTheCopiesUntilTheSourceCanBeAsked() {
        bank.rebalance();
        cluster.shards.put("s1", null, 0.0);
        Hold gone = bank.holdAt(Milestone.GONE);
        Job job = bank.start();
        gone.arrival();
        bank.setReachable("s1", false);

        cluster.jobs.cancel(job.id());

        assertThat(bank.awaitWaitingFor(job, "shard s1").state()).isEqualTo(Job.State.CANCELLING);
        assertThat(bank.psql("home").strings("SELECT id FROM accounts")).hasSize(Bank.ACCOUNTS);
        bank.setReachable("s1", true);
        bank.assertEnds(job, Job.State.DONE);
    }
}
