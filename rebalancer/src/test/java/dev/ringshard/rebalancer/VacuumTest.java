package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class VacuumTest {

    private static final String VACUUMS =
            "SELECT pid FROM pg_stat_progress_vacuum JOIN pg_stat_activity a USING (pid) WHERE a.datname = current_database() AND relid = 'early_notes'::regclass AND backend_type = 'client backend'";

    @Test
    void theVacuumWaitsForAutovacuumsLockButNotForEver() throws Exception {
        String schema = "CREATE TABLE freed (id bigint PRIMARY KEY); CREATE TABLE held (id bigint PRIMARY KEY)";
        try (TestCluster cluster = new TestCluster(schema, Map.of("freed", "id", "held", "id"))) {
            cluster.startInstance();
            cluster.addShard("s1");
            Connection brief = lockAsAutovacuumDoes(cluster, "freed");
            lockAsAutovacuumDoes(cluster, "held");
            cluster.startRebalancer();

            Job job = cluster.jobs.start(null, null);
            await().atMost(Duration.ofSeconds(60))
                    .until(() -> !cluster.on("home")
                            .sql("SELECT pid FROM pg_locks WHERE relation = 'freed'::regclass AND NOT granted")
                            .query()
                            .listOfRows()
                            .isEmpty());
            brief.rollback();

            assertThat(cluster.awaitEnd(job).state()).isEqualTo(Job.State.DONE);
            assertThat(cluster.on("home")
                            .sql(
                                    "SELECT relname FROM pg_stat_user_tables WHERE schemaname = 'public' AND vacuum_count > 0")
                            .query(String.class)
                            .list())
                    .containsExactly("freed");
        }
    }

    @Test
    void aThrottledJobVacuumsItsTargetAndTheVacuumObeysAPauseAndANewThrottle() throws Exception {
        try (Bank bank = new Bank()) {
            Psql target = bank.psql("s1");
            fillWithDeadRows(target);
            // The server's own limit would leave the vacuum all but unpaced.
            target.run("ALTER DATABASE %s SET vacuum_cost_limit = 10000"
                    .formatted(bank.cluster.databases.get("s1").name()));
            ConditionFactory soon = await().atMost(Duration.ofSeconds(60));

            Job job = bank.cluster.jobs.start(null, 0.01);
            soon.until(() -> !target.strings(VACUUMS).isEmpty());
            bank.cluster.jobs.steer(job.id(), true, null);
            await().until(() -> target.strings(VACUUMS).isEmpty());
            bank.cluster.jobs.steer(job.id(), false, 0.005);
            soon.until(() -> !target.strings(VACUUMS).isEmpty());
            bank.cluster.jobs.steer(job.id(), null, 0.0);

            bank.assertEnds(job, Job.State.DONE);
            assertThat(target.strings("SELECT relname FROM pg_stat_user_tables WHERE vacuum_count > 0"))
                    .contains("early_notes");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"VACUUM", "ANALYZE"})
    void aThrottledCommandGivesWayToALockThatTrafficWouldQueueBehind(String command) throws Exception {
        try (Bank bank = new Bank()) {
            Psql target = bank.psql("s1");
            fillWithDeadRows(target);
            if (command.equals("ANALYZE")) {
                // The pages stay in the table, and a vacuum now skips them.
                target.run("VACUUM (TRUNCATE false) early_notes");
            }
            String holders = """
                    SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid)
                    WHERE datname = current_database() AND relation = 'early_notes'::regclass AND query LIKE '%s%%'
                      AND query_start < now() - interval '1 s'
                    """.formatted(command);

            Job job = bank.cluster.jobs.start(null, 0.01);
            await().atMost(Duration.ofSeconds(60))
                    .until(() -> !target.strings(holders).isEmpty());
            assertThat(target.outcomeOf("BEGIN; SET LOCAL lock_timeout = '5s'; LOCK TABLE early_notes; COMMIT"))
                    .isEqualTo("ok");
            bank.cluster.jobs.steer(job.id(), null, 0.0);

            bank.assertEnds(job, Job.State.DONE);
            await().untilAsserted(() -> assertThat(
                            target.strings("SELECT relname FROM pg_stat_user_tables WHERE analyze_count > 0"))
                    .contains("early_notes"));
        }
    }

    @Test
    void aTableThatCannotBeAnalyzedDoesNotInterruptTheCleanUp() throws Exception {
        try (Bank bank = new Bank()) {
            Psql source = bank.psql("home");
            source.run("ALTER TABLE early_notes SET (autovacuum_enabled = false)");
            source.run("INSERT INTO notes SELECT %d, 1 FROM generate_series(1, 15000)".formatted(bank.moving));
            source.run("INSERT INTO notes VALUES (%d, 0)".formatted(bank.staying));
            source.run("CREATE STATISTICS per_day ON (1 / day) FROM early_notes");
            Hold cleaning = bank.holdAt(Milestone.CLEANING);
            String epoch = "SELECT epoch FROM ringshard.identity";

            Job job = bank.cluster.jobs.start(null, 500.0);
            cleaning.arrival();
            List<String> first = source.strings(epoch);
            cleaning.release();

            bank.assertEnds(job, Job.State.DONE);
            assertThat(source.strings(epoch)).isEqualTo(first);
        }
    }

    @ParameterizedTest
    @CsvSource({"500, 5, 1", "0, 0, 0"})
    void onlyAThrottledJobVacuumsAndAnalyzesATableAsItChangesIt(double throttle, int onSource, int onTarget)
            throws Exception {
        try (Bank bank = new Bank()) {
            // A batch of the clean-up holds some 6,000 of these, so every second one calls for a round.
            bank.psql("home")
                    .run("INSERT INTO notes SELECT %d, 1 FROM generate_series(1, 62000)".formatted(bank.moving));
            Hold verified = bank.holdAt(Milestone.VERIFIED);
            String analyses = "SELECT analyze_count FROM pg_stat_user_tables WHERE relname = '%s'";

            Job job = bank.cluster.jobs.start(null, throttle);
            verified.arrival();
            Psql target = bank.psql("s1");
            // Every job analyzes each of the target's tables once after the copy.
            await().untilAsserted(() -> assertThat(target.strings(analyses.formatted("early_notes")))
                    .containsExactly(String.valueOf(onTarget + 1)));
            assertThat(target.strings(analyses.formatted("accounts"))).containsExactly("1");
            verified.release();

            bank.assertEnds(job, Job.State.DONE);
            Psql source = bank.psql("home");
            await().untilAsserted(() -> assertThat(source.strings(analyses.formatted("early_notes")))
                    .containsExactly(String.valueOf(onSource)));
            assertThat(source.strings(analyses.formatted("accounts"))).containsExactly("0");
        }
    }

    /** Pages of dead rows make a vacuum long, and leave the copy short. */
    private static void fillWithDeadRows(Psql target) {
        target.run("ALTER TABLE early_notes SET (autovacuum_enabled = false)");
        target.run("""
                BEGIN; SET LOCAL session_replication_role = replica; SET LOCAL ringshard.mover = on;
                INSERT INTO notes SELECT 1, 1, repeat('x', 1000) FROM generate_series(1, 20000);
                ROLLBACK
                """);
    }

    private static Connection lockAsAutovacuumDoes(TestCluster cluster, String table) throws Exception {
        Connection connection = cluster.closing(cluster.databases.get("home").connect());
        connection.setAutoCommit(false);
        connection.createStatement().execute("LOCK TABLE " + table + " IN SHARE UPDATE EXCLUSIVE MODE");
        return connection;
    }
}
