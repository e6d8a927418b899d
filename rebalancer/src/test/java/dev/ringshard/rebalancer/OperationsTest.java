package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Move;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.ShardView;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.ring.KeyFamily;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.jdbc.core.simple.JdbcClient;

/** What an operator does with jobs, and is told by them. */
class OperationsTest {

    @AutoClose
    private final Bank bank = new Bank();

    private final TestCluster cluster = bank.cluster;

    @Test
    void oneJobAddsRemovesAndReweighsAndLeavesHomeOnlyItsUnshardedTables() {
        bank.psql("home").run("INSERT INTO countries VALUES ('NP')");
        cluster.addShard("s2");
        bank.rebalance();

        cluster.addShard("s3");
        cluster.shards.put("s2", null, 3.0);
        cluster.shards.put("home", null, 0.0);
        cluster.shards.remove("s1");
        bank.rebalance();

        ClusterState state = cluster.state();
        assertThat(state.shards()).containsOnlyKeys("home", "s2", "s3");
        assertThat(state.ring().rangesByShard()).containsOnlyKeys("s2", "s3");
        assertThat(state.ring().rangesOf("s2").share()).isCloseTo(0.75, within(1e-6));
        JdbcClient jdbc = bank.instance.jdbc;
        assertThat(jdbc.sql("SELECT code FROM countries").query(String.class).list())
                .containsExactly("NP");
        assertThat(LongStream.rangeClosed(1, Bank.ACCOUNTS)
                        .map(id -> bank.instance.shards.call(
                                id, () -> jdbc.sql(Bank.deposit(id)).update())))
                .containsOnly(1L);
        assertThat(cluster.rebalance().moves()).isEmpty();
    }

    @Test
    void aThrottledCleanUpShowsItsProgress() {
        // These are not copied, but the clean-up goes through their pages.
        bank.psql("home")
                .run("INSERT INTO notes SELECT %d, 1, repeat('x', 1000) FROM generate_series(1, 20000)"
                        .formatted(bank.staying));

        Job job = cluster.jobs.start(null, 0.05);
        Job cleaning = cluster.awaitJob(job, now -> now.percent() > 90);
        assertThat(cleaning.percent()).isLessThan(98);
        cluster.jobs.steer(job.id(), null, 0.0);

        bank.assertEnds(job, Job.State.DONE);
    }

    @Test
    void aThrottledCopyShowsItsProgressAndObeysPauseResumeAndANewThrottle() {
        bank.psql("home")
                .run("INSERT INTO notes SELECT %d, 1, repeat('x', 1000) FROM generate_series(1, 2000)"
                        .formatted(bank.moving));
        long started = System.nanoTime();
        Job job = cluster.jobs.start(null, 0.1);
        Job early = cluster.awaitJob(job, now -> now.bytesCopied() > 50_000);
        assertThat(early.rowsCopied()).isBetween(1L, 1999L);
        assertThat(early.percent()).isStrictlyBetween(0.0, 100.0);
        // The throttle is paid after each buffer, so the count may be one ahead.
        assertThat((double) early.bytesCopied()).isLessThan((System.nanoTime() - started) / 1e9 * 100_000 + 40_000);

        assertThat(cluster.jobs.steer(job.id(), true, 0.0).orElseThrow().state())
                .isEqualTo(Job.State.PAUSED);
        await().during(Duration.ofMillis(700)).until(() -> !bank.passed.contains(Milestone.VERIFIED));
        bank.psql("home").run(Bank.deposit(bank.moving));

        cluster.jobs.steer(job.id(), false, null);
        Job done = bank.assertEnds(job, Job.State.DONE);
        assertThat(done.rowsCopied())
                .isEqualTo(2000
                        + bank.psql("s1").strings("SELECT id FROM accounts").size());
        assertThat(bank.balances(bank.moving)).containsExactly("1");
    }

    @Test
    void aPauseTakesTheAnnouncementBackAndACancelThenLeavesNoTrace() {
        String indexes = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1";
        List<String> before = bank.psql("s1").strings(indexes);
        assertThat(bank.instance.router.beginUnchecked(KeyFamily.INTEGER.token(bank.moving)))
                .isNotNull();
        Job job = bank.start();
        bank.awaitWaitingFor(job, "router");

        cluster.jobs.steer(job.id(), true, null);
        await().until(() -> cluster.state().announced().isEmpty());
        bank.psql("home").run(Bank.deposit(bank.moving));
        cluster.jobs.cancel(job.id());

        bank.assertEnds(job, Job.State.CANCELLED);
        assertThat(cluster.state().ring().version()).isOne();
        assertThat(bank.psql("s1").strings(indexes)).isEqualTo(before);
        assertThat(cluster.everywhere("SELECT move FROM ringshard.change")).isEmpty();
    }

    @Test
    void aCancelKeepsTheMovesThatWereHandedOver() {
        cluster.addShard("s2");
        Hold published = bank.holdAt(Milestone.PUBLISHED);
        Job job = bank.start();
        published.arrival();

        cluster.jobs.cancel(job.id());

        assertThat(bank.assertEnds(job, Job.State.CANCELLED).moves())
                .extracting(Job.MoveView::state)
                .containsExactlyInAnyOrder(Move.State.DONE, Move.State.CANCELLED);
    }

    @Test
    void aDifferenceStopsThatMoveAloneAndNamesTheTable() {
        cluster.addShard("s2");
        Psql s1 = bank.psql("s1").run("SET session_replication_role = replica; SET ringshard.mover = on");
        cluster.listener = (move, milestone) -> {
            if (milestone == Milestone.TABLE_COPIED && move.target().equals("s1")) {
                s1.run("UPDATE accounts SET balance = 987654 WHERE id = (SELECT min(id) FROM accounts)");
            }
        };

        Job job = bank.assertEnds(bank.start(), Job.State.FAILED);

        assertThat(job.error()).contains("table accounts", "other values").doesNotContain("987654");
        assertThat(job.moves())
                .extracting(move -> move.to() + " " + move.state())
                .containsExactly("s1 FAILED", "s2 DONE");
        assertThat(cluster.everywhere("SELECT balance FROM accounts")).containsOnly("0");
    }

    @Test
    void aJobNamesTheShardThatItCannotReachAndCarriesOnWhenItIsBack() {
        Hold copied = bank.holdAt(Milestone.TABLE_COPIED);
        Job job = bank.start();
        copied.arrival();
        bank.setReachable("s1", false);
        copied.release();

        bank.awaitWaitingFor(job, "shard s1");
        assertThat(cluster.shards.list()).extracting(ShardView::health).containsExactly("UP", "DOWN");

        bank.setReachable("s1", true);
        bank.assertEnds(job, Job.State.DONE);
    }

    @Test
    void writesThatOutrunTheDrainAreReportedAndTheGateStaysOpen() {
        AtomicBoolean flooding = new AtomicBoolean(true);
        Psql home = bank.psql("home");
        home.run("INSERT INTO tickets (account_id) SELECT %d FROM generate_series(1, 1200)".formatted(bank.moving));
        cluster.listener = (move, milestone) -> {
            bank.passed.add(milestone);
            if (milestone == Milestone.DRAIN_APPLIED && bank.passed.contains(Milestone.HONOURED) && flooding.get()) {
                home.run("UPDATE tickets SET code = NULL");
            } else if (milestone == Milestone.HONOURED) {
                home.run("UPDATE tickets SET code = NULL");
            }
        };
        Job job = bank.start();

        assertThat(bank.awaitWaitingFor(job, "outrun the drain").longestPauseMillis())
                .isZero();
        assertThat(bank.passed).doesNotContain(Milestone.GATE_CLOSED);

        flooding.set(false);
        bank.assertEnds(job, Job.State.DONE);
    }

    @ParameterizedTest
    @EnumSource(names = {"TABLE_COPIED", "HONOURED", "GONE"})
    void aDeploymentWithAMigrationGoesFirstAndTheJobThenFinishes(Milestone milestone) {
        Hold hold = bank.holdAt(milestone);
        Job job = bank.start();
        hold.arrival();

        cluster.startInstance(addingAColumn(), Duration.ofSeconds(10));
        hold.release();

        bank.assertEnds(job, Job.State.DONE);
        assertThat(cluster.state().ring().rangesOf("s1").share()).isCloseTo(0.5, within(1e-6));
        assertThat(cluster.everywhere("SELECT concat(balance, ' ', tier - id) FROM accounts"))
                .containsOnly("1 0");
    }

    @Test
    void aDeploymentThatTakesTheLeadIsNotReportedAsTroubleWithAShard() {
        bank.psql("home").run("""
                CREATE TABLE waits (reason text);
                CREATE FUNCTION note_wait() RETURNS trigger LANGUAGE plpgsql AS
                    'BEGIN INSERT INTO public.waits VALUES (NEW.waiting_for); RETURN NULL; END';
                CREATE TRIGGER note_wait AFTER UPDATE ON ringshard.job FOR EACH ROW EXECUTE FUNCTION note_wait()
                """);
        Hold hold = bank.holdAt(Milestone.TABLE_COPIED);
        Job job = bank.start();
        hold.arrival();

        cluster.startInstance(addingAColumn(), Duration.ofSeconds(10));
        hold.release();

        bank.assertEnds(job, Job.State.DONE);
        assertThat(bank.psql("home").strings("SELECT coalesce(reason, '') FROM waits"))
                .isNotEmpty()
                .noneMatch(reason -> reason.contains("taken over the lead"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            home | ALTER TABLE accounts ADD tier int DEFAULT 3                          | accounts
            s1   | ALTER TABLE accounts DROP balance                                    | accounts
            home | ALTER TABLE accounts DISABLE TRIGGER ringshard_guard                 | accounts
            home | CREATE TABLE old_notes PARTITION OF notes FOR VALUES FROM (-9) TO (0) | old_notes
            """)
    void aSchemaThatIsChangedByHandIsCaughtBeforeTheHandOver(String shard, String change, String named) {
        Hold honoured = bank.holdAt(Milestone.HONOURED);
        Job job = bank.start();
        honoured.arrival();
        bank.psql(shard).run(change);
        honoured.release();

        assertThat(bank.assertEnds(job, Job.State.FAILED).error()).contains(named, "changed on shard " + shard);
        assertThat(cluster.state().ring().version()).isOne();
    }

    @Test
    void theTargetHasStatisticsAndIndexesBeforeItsTrafficAndTheSourceIsVacuumedAfterwards() {
        Hold announced = bank.holdAt(Milestone.ANNOUNCED);
        Job job = bank.start();
        announced.arrival();
        Psql s1 = bank.psql("s1");
        assertThat(s1.strings("SELECT attname FROM pg_stats WHERE tablename = 'accounts'"))
                .containsOnly("id", "balance");
        assertThat(s1.strings("SELECT indexname FROM pg_indexes WHERE tablename = 'accounts'"))
                .containsExactly("accounts_pkey");
        assertThat(String.join("\n", s1.strings("EXPLAIN (ANALYZE, BUFFERS) TABLE accounts"))
                        .split("Planning", -1)[0])
                .contains("shared hit=")
                .doesNotContain("read=");
        announced.release();

        bank.assertEnds(job, Job.State.DONE);
        assertThat(
                        bank.psql("home")
                                .strings(
                                        "SELECT vacuum_count > 0 AND reltuples = (SELECT count(*) FROM accounts)"
                                                + " FROM pg_stat_user_tables JOIN pg_class ON oid = relid WHERE oid = 'accounts'::regclass"))
                .containsExactly("t");
    }

    /** Its update would count twice, or fail, if it met a copy. */
    private Migrations addingAColumn() {
        return new Migrations() {
            @Override
            public Standing standing(String shard, String url) {
                return bank.psql(shard).outcomeOf("SELECT tier FROM accounts").equals("ok")
                        ? Standing.CURRENT
                        : Standing.BEHIND;
            }

            @Override
            public void run(String shard, String url) {
                if (standing(shard, url) == Standing.BEHIND) {
                    bank.psql(shard)
                            .run(
                                    "ALTER TABLE accounts ADD tier bigint; UPDATE accounts SET tier = id, balance = balance + 1");
                }
            }
        };
    }
}
