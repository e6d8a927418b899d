package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.LaggingStandby;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.cluster.Settlement;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.ownership.Leadership;
import dev.ringshard.ownership.Term;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.Rebalancer;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.rebalancer.repair.Audit;
import dev.ringshard.rebalancer.repair.Rebuild;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import dev.ringshard.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Shard s1 has an asynchronous standby, which lags while it is stopped. A promoted one is the next test's primary. */
class AsynchronousStandbyTest {

    private static final String SCHEMA = "CREATE TABLE notes (id bigint PRIMARY KEY, version int NOT NULL)";
    private static final int ROW_COUNT = 200;

    private static PostgresCluster servers;
    private static PostgresServer primary;
    private static PostgresServer standby;

    private TestCluster cluster;
    private Instance instance;
    private Rebalancer rebalancer;
    private Database s1;

    @BeforeAll
    static void startServers() {
        servers = PostgresCluster.builder()
                .durable(false)
                .setting("wal_level", "logical")
                .start();
        primary = servers.server(0);
    }

    @AfterAll
    static void stopServers() {
        servers.close();
    }

    @BeforeEach
    void startCluster() throws SQLException {
        if (standby == null) {
            standby = primary.startStandby();
        }
        s1 = primary.createDatabase();
        executeAsSuperuser("REVOKE pg_read_all_stats FROM " + s1.username());
        s1.execute(SCHEMA);
        cluster = new TestCluster(
                Servers.shared().createDatabase(), SCHEMA, new TableSettings(Map.of("notes", "id"), List.of()));
        cluster.databases.get("home").execute("INSERT INTO notes SELECT generate_series(1, " + ROW_COUNT + "), 0");
        instance = cluster.startInstance(Migrations.NONE, Duration.ofSeconds(2));
        cluster.addShard("s1", new Database(s1.name(), primary.urlWith(s1, standby), s1.username(), s1.password()));
        cluster.awaitReady("s1");
        standby.awaitReplayOf(primary);
        rebalancer = cluster.startRebalancer();
    }

    @AfterEach
    void stopCluster() throws Exception {
        cluster.close();
        executeAsSuperuser("DROP DATABASE " + s1.name() + " WITH (FORCE)");
    }

    @Test
    void cutoverWaitsForListedStandbyAndCanBeCancelled() {
        listServers();
        standby.kill();

        Job cancelled = cluster.jobs.start(null, null);
        assertThat(awaitSkipNames(cancelled, "cannot be queried"))
                .containsExactly("s1/" + standby.copyOf(s1).url());
        incrementVersions();
        assertThat(cluster.state().ring().version()).isOne();
        cluster.jobs.cancel(cancelled.id());
        assertThat(cluster.awaitEnd(cancelled).state()).isEqualTo(Job.State.CANCELLED);
        assertVersions(1);

        Job job = cluster.jobs.start(null, null);
        awaitSkipNames(job, "cannot be queried");
        incrementVersions();
        standby.restart();
        assertDone(job);
        failOver();

        assertVersions(2);
    }

    @Test
    void unlistedStandbysAreFoundThroughSlotsAndConnections() throws Exception {
        executeAsSuperuser("SELECT pg_create_logical_replication_slot('changes', 'pgoutput')");
        executeAsSuperuser("SELECT pg_create_physical_replication_slot('spare', true)");
        executeAsSuperuser("ALTER ROLE " + s1.username() + " REPLICATION");
        try (Connection _ = openReplicationConnection("pg_receivewal", "true");
                Connection _ = openReplicationConnection("subscriber", "database")) {
            Job job = cluster.jobs.start(null, null);
            assertThat(awaitSkipNames(job, "grant the role pg_read_all_stats"))
                    .containsExactlyInAnyOrder("s1/slot/spare", "s1/connection/walreceiver");

            cluster.jobs.steer(job.id(), null, null, Set.of("s1/slot/spare"));
            standby.kill();
            assertThat(awaitSkipNames(job, "it has disconnected")).containsExactly("s1/connection/walreceiver");
            executeAsSuperuser("GRANT pg_read_all_stats TO " + s1.username());
            standby.restart();

            assertDone(job);
            assertVersions(0);
        } finally {
            executeAsSuperuser("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots");
        }
    }

    @Test
    void standbyWithSlotIsAwaitedWithoutPrivileges() throws SQLException {
        executeAsSuperuser("SELECT pg_create_physical_replication_slot('replica')");
        setStandbySlot("replica");
        await().until(() -> cluster.on("s1")
                .sql("SELECT active FROM pg_replication_slots")
                .query(Boolean.class)
                .single());
        standby.kill();

        Job job = cluster.jobs.start(null, null);
        assertThat(awaitSkipNames(job, "slot is inactive")).containsExactly("s1/slot/replica");
        incrementVersions();
        standby.restart();
        assertDone(job);
        setStandbySlot("");
        failOver();

        assertVersions(1);
    }

    @Test
    void targetThatLosesTheLastDrainReturnsTheRangesToTheSource() {
        listServers();
        Job job = startJobAndStopStandbyBeforeHandOver();
        awaitSkipNames(job, "cannot be queried");
        assertThat(getMoveState(job)).isEqualTo(Move.State.CLEANING_UP);
        assertThat(countRows("home")).isEqualTo(ROW_COUNT);

        failOver();
        cluster.shards.put("s1", null, null, "");

        assertDone(job);
        assertVersions(1);
        assertThat(countRows("s1")).isPositive();
    }

    @Test
    void targetThatLosesDrainsWhileTheJobIsPausedIsCopiedAgain() {
        listServers();
        Hold honoured = new Hold(cluster, Milestone.HONOURED);
        Job job = cluster.jobs.start(null, null);
        honoured.arrival();
        standby.kill();
        incrementVersions();
        Hold drained = new Hold(cluster, Milestone.DRAIN_APPLIED);
        honoured.release();
        drained.arrival();
        cluster.jobs.steer(job.id(), true, null);
        drained.release();
        await().until(() -> cluster.on("home")
                .sql("SELECT NOT announced FROM ringshard.move")
                .query(Boolean.class)
                .single());

        failOver();
        cluster.shards.put("s1", null, null, "");
        // The leader's idle connections are replaced without any step of the move seeing them fail.
        await().until(() -> !cluster.on("s1")
                .sql("SELECT pid FROM pg_stat_activity WHERE application_name LIKE 'ringshard-leader%'")
                .query()
                .listOfRows()
                .isEmpty());
        cluster.jobs.steer(job.id(), false, null);

        assertDone(job);
        assertVersions(1);
    }

    @Test
    void sourceThatLosesTheHandOverAcceptsNoWriteAndGivesTheRangesUpAgain() {
        listServers();
        assertDone(cluster.jobs.start(null, null));
        long movingKey = instance.keyOn("s1");
        cluster.shards.put("s1", null, 0.0);
        Hold opened = new Hold(cluster, Milestone.OPENED);
        Job job = startJobAndStopStandbyBeforeHandOver();
        opened.arrival();
        incrementVersions();

        failOver();
        cluster.shards.put("s1", null, null, "");

        assertThatThrownBy(() -> cluster.on("s1")
                        .sql("UPDATE notes SET version = -1 WHERE id = ?")
                        .param(movingKey)
                        .update())
                .hasMessageContaining("failed over while it was handing this key over");
        opened.release();
        assertDone(job);
        assertVersions(2);
        assertThat(countRows("s1")).isZero();
    }

    @Test
    void deploymentAndRebuildKeepTheCopiesThatAStandbyLacks() {
        listServers();
        Job job = startJobAndStopStandbyBeforeHandOver();
        awaitSkipNames(job, "cannot be queried");
        rebalancer.close();
        Rebuild rebuild = new Rebuild(cluster.connector, Duration.ofSeconds(1));
        List<Shard> shards = List.of(
                Shard.wanted("s1", ShardUrl.parse(cluster.databases.get("s1").url(), "s1"), 1));

        try (Session home = cluster.connector.openHome();
                Term deployment = new Term(cluster.connector, cluster.state(), new Leadership(home).seize())) {
            assertThatThrownBy(() -> new Settlement(deployment, job.id(), Settlement.Observer.NONE)
                            .settleAll(Move.State.PLANNED))
                    .hasMessageContainingAll("skipStandbys", "/actuator/rebalance/" + job.id());
        }
        cluster.databases.get("home").execute("UPDATE ringshard.trust SET doubt = 'the test says so'");
        assertThatThrownBy(() -> rebuild.run(shards, true))
                .hasMessageContainingAll("skipStandbys", "/actuator/catalog");
        assertThat(countRows("home")).isEqualTo(ROW_COUNT);

        failOver();
        rebuild.run(shards, true, Set.of("s1/" + s1.url()));

        assertVersions(1);
        assertThat(new Audit(cluster.connector).run().findings()).isEmpty();
    }

    /** Increments the versions too, so that the standby lacks a drain. */
    private Job startJobAndStopStandbyBeforeHandOver() {
        try (Hold honoured = new Hold(cluster, Milestone.HONOURED)) {
            Job job = cluster.jobs.start(null, null);
            honoured.arrival();
            standby.kill();
            incrementVersions();
            return job;
        }
    }

    /** The primary is listed too, as configuration that names all of a shard's servers does. */
    private void listServers() {
        cluster.databases
                .get("home")
                .execute("UPDATE ringshard.shard SET standbys = ARRAY['%s', '%s'] WHERE name = 's1'"
                        .formatted(s1.url(), standby.copyOf(s1).url()));
    }

    private static void setStandbySlot(String slot) throws SQLException {
        try (Connection connection = standby.connectAsSuperuser("postgres")) {
            connection.createStatement().execute("ALTER SYSTEM SET primary_slot_name = '" + slot + "'");
            connection.createStatement().execute("SELECT pg_reload_conf()");
        }
    }

    private void failOver() {
        primary.kill();
        standby.restart();
        standby.promote();
        primary = standby;
        standby = null;
        primary.copyOf(s1).execute("SELECT ringshard.accept_data_loss()");
    }

    private Set<String> awaitSkipNames(Job job, String reason) {
        String waitingFor = cluster.awaitJob(
                        job,
                        current -> current.hasEnded()
                                || Objects.toString(current.waitingFor()).contains(reason))
                .waitingFor();
        assertThat(waitingFor).contains(reason);
        Matcher remedy = Pattern.compile("\"skipStandbys\": \"(.*)\" in POST /actuator/rebalance/" + job.id())
                .matcher(waitingFor);
        assertThat(remedy.find()).as(waitingFor).isTrue();
        return LaggingStandby.parseNames(remedy.group(1));
    }

    private Move.State getMoveState(Job job) {
        return cluster.jobs.find(job.id()).orElseThrow().moves().getFirst().state();
    }

    private void incrementVersions() {
        for (int id = 1; id <= ROW_COUNT; id++) {
            assertThat(instance.jdbc
                            .sql("UPDATE notes SET version = version + 1 WHERE id = ?")
                            .param(id)
                            .update())
                    .isOne();
        }
    }

    private void assertDone(Job job) {
        Job ended = cluster.awaitEnd(job);
        assertThat(ended.state()).as(ended.error()).isEqualTo(Job.State.DONE);
    }

    private void assertVersions(int expected) {
        cluster.assertNoCopies();
        assertThat(cluster.everywhere("SELECT version FROM notes"))
                .hasSize(ROW_COUNT)
                .containsOnly(String.valueOf(expected));
        assertThat(await().ignoreExceptions()
                        .until(
                                () -> instance.jdbc
                                        .sql("SELECT version FROM notes")
                                        .query(Integer.class)
                                        .list(),
                                _ -> true))
                .hasSize(ROW_COUNT)
                .containsOnly(expected);
    }

    private long countRows(String shard) {
        return cluster.on(shard)
                .sql("SELECT count(*) FROM notes")
                .query(Long.class)
                .single();
    }

    private Connection openReplicationConnection(String applicationName, String mode) throws SQLException {
        Properties properties = new Properties();
        properties.putAll(Map.of(
                "user",
                s1.username(),
                "password",
                s1.password(),
                "ApplicationName",
                applicationName,
                "replication",
                mode,
                "assumeMinServerVersion",
                "15",
                "preferQueryMode",
                "simple"));
        return DriverManager.getConnection(s1.url(), properties);
    }

    private static void executeAsSuperuser(String sql) throws SQLException {
        try (Connection connection = primary.connectAsSuperuser("postgres")) {
            connection.createStatement().execute(sql);
        }
    }
}
