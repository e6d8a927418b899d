package dev.ringshard.rebalancer;

import static dev.ringshard.rebalancer.Replicated.PRIMARY;
import static dev.ringshard.rebalancer.Replicated.STANDBYS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.jdbc.Threads;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.ShardDesk;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.standby.Reading;
import dev.ringshard.standby.StandbyOptions;
import dev.ringshard.standby.StandbyStatus;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Which server answers a read that has opted in, and that its answer is one that the key's owner has given. */
class StandbyReadsTest {

    private static final int KEYS = 60;

    /** On a standby, each function waits until the row is gone, and then reads in a new snapshot. */
    private static final String SCHEMA = """
            CREATE TABLE notes (id bigint PRIMARY KEY, body text);
            CREATE TABLE motto (body text);
            CREATE UNLOGGED TABLE scratch (n int);
            CREATE SEQUENCE tickets;
            CREATE FUNCTION late_count(k bigint) RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN
                WHILE pg_is_in_recovery() AND EXISTS (SELECT FROM notes WHERE id = k) LOOP PERFORM pg_sleep(0.01); END LOOP;
                RETURN (SELECT count(*) FROM notes WHERE id = k);
            END $$;
            CREATE FUNCTION built_port() RETURNS int LANGUAGE plpgsql AS $$ DECLARE port int; BEGIN
                EXECUTE 'SELECT inet_' || 'server_port()' INTO port; RETURN port;
            END $$;
            CREATE FUNCTION locked_port() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
                PERFORM pg_advisory_lock(1); PERFORM pg_advisory_unlock(1); RETURN inet_server_port();
            END $$;
            """;

    private static final String PORT = "SELECT inet_server_port() FROM notes WHERE id = ?";
    private static final String ALL_PORTS = "SELECT DISTINCT inet_server_port() FROM motto";

    private static TestCluster cluster;

    /** It takes any lag, so only the rules on ranges keep it from a standby that is paused. */
    private static Instance app;

    @BeforeAll
    static void start() {
        cluster =
                new TestCluster(PRIMARY.createDatabase(), SCHEMA, new TableSettings(Map.of("notes", "id"), List.of()));
        cluster.databases
                .get("home")
                .execute("INSERT INTO notes SELECT g, 'old' FROM generate_series(1, " + KEYS
                        + ") g; INSERT INTO motto VALUES ('')");
        app = cluster.startInstance(Duration.ofSeconds(3), new StandbyOptions(Duration.ofMinutes(10), false));
        Database s1 = PRIMARY.createDatabase();
        s1.execute(SCHEMA);
        cluster.addShard("s1", s1);
        cluster.startRebalancer();
        weighS1(1);
        Replicated.catchUp();
        cluster.databases.forEach((name, database) ->
                cluster.shards.put(name, null, null, String.join(",", Replicated.standbysOf(database))));
        awaitStandbys(app);
    }

    @AfterEach
    void catchUp() {
        Replicated.catchUp();
        if (cluster.state().shard("s1").weight() != 1) {
            weighS1(1);
        }
        app.jdbc.sql("UPDATE notes SET body = 'old'").update();
        Replicated.catchUp();
        awaitStandbys(app);
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @Test
    void onlyReadsThatOptInLeaveThePrimaryAndEachKeyKeepsToOneStandby() {
        List<Integer> first = keys().map(StandbyReadsTest::port).toList();

        assertThat(Set.copyOf(first))
                .containsExactlyInAnyOrder(
                        STANDBYS.getFirst().port(), STANDBYS.get(1).port());
        assertThat(keys().map(StandbyReadsTest::port)).containsExactlyElementsOf(first);
        assertThat(number(PORT, 1)).isEqualTo(PRIMARY.port());
        assertThat(inTransaction(true, () -> number(PORT, 1))).isEqualTo(PRIMARY.port());
        assertThat(onStandby(() -> app.shards.callOnPrimary(() -> number(PORT, 1))))
                .isEqualTo(PRIMARY.port());
        assertThat(app.shards.call(1, () -> port(1))).isEqualTo(first.getFirst());
        assertThat(onStandby(() -> app.shards.call(1, () -> number(PORT, 1)))).isEqualTo(first.getFirst());
        assertThat(onStandby(() -> number(ALL_PORTS))).isNotEqualTo(PRIMARY.port());
    }

    @Test
    void writesLocksAndTransactionsThatMayWriteStayOnThePrimary() {
        STANDBYS.forEach(PostgresServer::pauseReplay);
        app.shards.runOnStandby(() -> {
            assertThat(app.jdbc
                            .sql("UPDATE notes SET body = 'new' WHERE id = 1")
                            .update())
                    .isOne();
            assertThat(body(1)).isEqualTo("old");
            assertThat(inTransaction(true, () -> body(1))).isEqualTo("old");
            assertThat(inTransaction(false, () -> body(1))).isEqualTo("new");
            assertThat(number(PORT + " FOR SHARE", 1)).isEqualTo(PRIMARY.port());
            assertThat(number("SELECT inet_server_port() FROM notes, pg_advisory_xact_lock(1) WHERE id = ?", 1))
                    .isEqualTo(PRIMARY.port());
            assertThat(number("SELECT locked_port() FROM notes WHERE id = ?", 1))
                    .isEqualTo(PRIMARY.port());
            assertThat(app.shards.call(1, () -> number("SELECT built_port() FROM notes WHERE id = 1")))
                    .isEqualTo(PRIMARY.port());
            assertThat(number("SELECT least(nextval('tickets'), 1) FROM notes WHERE id = ?", 1))
                    .isPositive();
            assertThat(number("SELECT count(*) FROM scratch")).isZero();
            assertThat(inTransaction(
                            true, () -> number(ALL_PORTS) * number("SELECT count(*) FROM scratch") + number(ALL_PORTS)))
                    .isEqualTo(PRIMARY.port());
            assertThatThrownBy(() -> inTransaction(
                            true,
                            () -> body(1)
                                    + app.jdbc
                                            .sql("DELETE FROM notes WHERE id = 1")
                                            .update()))
                    .hasStackTraceContaining("read-only transaction");
            assertThatThrownBy(() -> number("SELECT 1 / 0 FROM notes WHERE id = ?", 1))
                    .hasStackTraceContaining("division by zero");
        });
    }

    @Test
    void aTransactionNeverGoesBackInTimeNorChangesItsSnapshot() {
        STANDBYS.forEach(PostgresServer::pauseReplay);
        app.jdbc.sql("UPDATE notes SET body = 'new'").update();

        assertThat(inTransaction(true, () -> body(1) + " " + onStandby(() -> body(1))))
                .isEqualTo("new new");
        assertThat(onStandby(() -> inTransaction(true, () -> {
                    app.jdbc
                            .sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                            .update();
                    return number("SELECT count(*) FROM notes WHERE body = 'new'") + " " + body(1);
                })))
                .isEqualTo(KEYS + " new");
        TransactionTemplate repeatable = transaction(true);
        repeatable.setIsolationLevel(Connection.TRANSACTION_REPEATABLE_READ);
        String repeated = onStandby(() -> repeatable.execute(status -> body(1)));
        assertThat(repeated).isEqualTo("new");
        assertThat(onStandby(() -> inTransaction(
                        true,
                        () -> keysOn("home")
                                .map(key -> number(PORT, key))
                                .distinct()
                                .toList())))
                .hasSize(1)
                .doesNotContain(PRIMARY.port());
    }

    @Test
    void aConnectionThatOptedInOverwritesNoRowInALaterTransaction() throws SQLException {
        try (Connection connection = app.dataSource.getConnection()) {
            JdbcTemplate jdbc = new JdbcTemplate(new SingleConnectionDataSource(connection, true));
            Supplier<String> read = () -> jdbc.queryForObject("SELECT body FROM notes WHERE id = 1", String.class);
            String update = "UPDATE notes SET body = 'new' WHERE id = 1";
            connection.setAutoCommit(false);
            onStandby(read);
            assertThat(jdbc.update(update))
                    .as("after a read that had to be the primary's")
                    .isOne();
            connection.rollback();

            connection.setReadOnly(true);
            onStandby(read);
            connection.commit();
            connection.setReadOnly(false);

            assertThatThrownBy(() -> jdbc.update(update)).hasStackTraceContaining("open-in-view");
            connection.rollback();
            assertThatThrownBy(() -> jdbc.batchUpdate(update, update)).hasStackTraceContaining("open-in-view");
            connection.rollback();
            assertThatThrownBy(() -> jdbc.update("DELETE FROM notes WHERE id = 1"))
                    .hasStackTraceContaining("open-in-view");
            connection.rollback();
            assertThat(jdbc.update("INSERT INTO notes (id) VALUES (-1)")).isOne();
            assertThat(read.get()).isEqualTo("old");
            connection.rollback();
        }
    }

    @Test
    void aHotKeySpillsToEveryStandby() {
        Set<Integer> ports = ConcurrentHashMap.newKeySet();
        Runnable reader = () -> {
            for (int i = 0; i < 200 && ports.size() < 2; i++) {
                ports.add(onStandby(
                        () -> number("SELECT inet_server_port() FROM notes, pg_sleep(0.02) WHERE id = ?", 1)));
            }
        };
        Stream.generate(() -> CompletableFuture.runAsync(reader, Threads.named("reader")))
                .limit(4)
                .toList()
                .forEach(CompletableFuture::join);

        assertThat(ports)
                .containsExactlyInAnyOrder(
                        STANDBYS.getFirst().port(), STANDBYS.get(1).port());
    }

    @Test
    void aStandbyThatIsDownLagsOrIsCutOffIsSkipped() throws Exception {
        PostgresServer first = STANDBYS.getFirst();
        PostgresServer second = STANDBYS.get(1);
        int key = keys().filter(each -> port(each) == first.port()).findFirst().orElseThrow();
        try (Instance strict =
                cluster.startInstance(Duration.ofSeconds(10), new StandbyOptions(Duration.ofSeconds(1), false))) {
            Callable<Integer> port = () -> strict.shards.callOnStandby(
                    () -> strict.jdbc.sql(PORT).param(key).query(Integer.class).single());
            await().until(port, served -> served == first.port());
            first.kill();
            try {
                assertThat(onStandby(() -> inTransaction(true, () -> body(key))))
                        .isEqualTo("old");
                assertThat(port.call()).isNotEqualTo(first.port());
                await().until(port, served -> served == second.port());
                assertThat(health()).containsExactly("DOWN", "UP");

                second.follow(first); // It now has all that it has received, and the primary takes no write.
                await().until(port, served -> served == PRIMARY.port());
                await().until(StandbyReadsTest::health, List.of("DOWN", "LAGGING")::equals);
            } finally {
                first.restart();
                second.follow(PRIMARY);
            }
            await().until(port, served -> served == first.port());
        }
    }

    @Test
    void aStandbyDoesNotAnswerForARangeThatItHasYetToReceive() {
        int stays = keysOn("home").findFirst().orElseThrow();
        int travels = keysOn("s1").findFirst().orElseThrow();
        STANDBYS.forEach(PostgresServer::pauseReplay);
        app.jdbc.sql("UPDATE notes SET body = 'new'").update();
        String count = "SELECT count(*) FROM notes WHERE body = ?";
        assertThat(onStandby(() -> number(count, "old"))).isEqualTo(KEYS);

        weighS1(0);
        awaitReadings(
                app, reading -> reading.ringVersion() == cluster.state().ring().version());
        assertThat(onStandby(() -> body(travels) + " " + body(stays))).isEqualTo("new old");
        assertThat(onStandby(() -> number(count, "new"))).isEqualTo(KEYS);

        Replicated.catchUp();
        await().until(() -> port(travels) != PRIMARY.port());
    }

    @Test
    void aStandbyDoesNotAnswerForARangeThatItStillHasFromBeforeItLeftAndCameBack() {
        int travels = keysOn("s1").findFirst().orElseThrow();
        int token = cluster.state().family().token(travels);
        List<Reading> before = app.router.standbys().of("s1").readings();
        assertThat(before).hasSize(2).allMatch(reading -> reading.has(token, cluster.state()));
        STANDBYS.forEach(PostgresServer::pauseReplay);

        weighS1(0);
        app.jdbc
                .sql("UPDATE notes SET body = 'new' WHERE id = ?")
                .param(travels)
                .update();
        weighS1(1000);

        // A reading stays in use until its standby has been measured under the new ring.
        assertThat(before).noneMatch(reading -> reading.has(token, cluster.state()));
        awaitReadings(
                app, reading -> reading.ringVersion() == cluster.state().ring().version());
        assertThat(app.shards.shardOf(travels)).isEqualTo("s1");
        assertThat(onStandby(() -> body(travels))).isEqualTo("new");

        Replicated.catchUp();
        await().until(() -> port(travels) != PRIMARY.port());
    }

    @Test
    void aReadAcrossShardsSkipsStandbysThatStillHaveCopies() {
        try (Hold published = new Hold(cluster, Milestone.PUBLISHED)) {
            cluster.shards.put("s1", null, 3.0);
            Job job = cluster.jobs.start(null, null);
            published.arrival();
            Replicated.catchUp();
            STANDBYS.forEach(PostgresServer::pauseReplay);
            published.release();
            cluster.awaitEnd(job);
        }
        await().until(() ->
                app.router.view().cluster().revision() == cluster.state().revision());
        awaitReadings(app, reading -> reading.missing().isEmpty());

        assertThat(onStandby(() -> number("SELECT count(*) FROM notes"))).isEqualTo(KEYS);
    }

    @Test
    void aReadKeepsItsRangeFromLeavingAndIsRepeatedIfItsLeaseBreaks() {
        int key = keysOn("s1").findFirst().orElseThrow();
        // Without this snapshot, replay would wait for the reader before it pruned anything.
        try (Psql horizon =
                        Psql.to(cluster.databases.get("s1")).run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
                Psql home = Psql.to(cluster.databases.get("home"))) {
            CompletableFuture<Integer> read = CompletableFuture.supplyAsync(
                    () -> app.shards.call(key, () -> onStandby(() -> number("SELECT late_count(?)", key))),
                    Threads.named("reader"));
            await().until(() -> STANDBYS.stream()
                    .anyMatch(standby -> !JdbcClient.create(
                                    standby.copyOf(cluster.databases.get("s1")).dataSource())
                            .sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
                            .query()
                            .listOfRows()
                            .isEmpty()));
            cluster.shards.put("s1", null, 0.0);
            Job job = cluster.jobs.start(null, null);
            cluster.awaitJob(job, now -> String.valueOf(now.waitingFor()).contains("transactions on the moving keys"));

            home.run("BEGIN; LOCK TABLE ringshard.lease IN EXCLUSIVE MODE");

            assertThat(read.orTimeout(30, TimeUnit.SECONDS).join()).isOne();
            home.run("COMMIT");
            horizon.run("COMMIT");
            cluster.awaitEnd(job);
        }
    }

    private static List<String> health() {
        return new ShardDesk(cluster.connector, Duration.ofSeconds(1))
                .list().getFirst().standbys().stream()
                        .map(StandbyStatus::health)
                        .toList();
    }

    private static void weighS1(double weight) {
        cluster.shards.put("s1", null, weight);
        assertThat(cluster.rebalance().state()).isEqualTo(Job.State.DONE);
        await().until(() ->
                app.router.view().cluster().revision() == cluster.state().revision()
                        && app.router.view().isLeased());
    }

    private static void awaitStandbys(Instance instance) {
        awaitReadings(
                instance,
                reading ->
                        reading.hasExactly(cluster.state()) && reading.missing().isEmpty());
        await().until(() -> instance.router.view().isLeased());
    }

    private static void awaitReadings(Instance instance, Predicate<Reading> condition) {
        await().until(() -> Stream.of("home", "s1")
                        .flatMap(shard -> instance.router.standbys().of(shard).readings().stream())
                        .filter(condition)
                        .count()
                == 4);
    }

    private static ConditionFactory await() {
        return Awaitility.await()
                .atMost(Duration.ofSeconds(30))
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(20));
    }

    private static Stream<Integer> keys() {
        return IntStream.rangeClosed(1, KEYS).boxed();
    }

    private static Stream<Integer> keysOn(String shard) {
        return keys().filter(key -> app.shards.shardOf(key).equals(shard));
    }

    private static <T> T onStandby(Supplier<T> work) {
        return app.shards.callOnStandby(work);
    }

    private static TransactionTemplate transaction(boolean readOnly) {
        TransactionTemplate transaction = new TransactionTemplate(new JdbcTransactionManager(app.dataSource));
        transaction.setReadOnly(readOnly);
        return transaction;
    }

    private static <T> T inTransaction(boolean readOnly, Supplier<T> work) {
        return transaction(readOnly).execute(status -> work.get());
    }

    private static int port(int key) {
        return onStandby(() -> number(PORT, key));
    }

    private static int number(String sql, Object... values) {
        return app.jdbc.sql(sql).params(values).query(Integer.class).single();
    }

    private static String body(int key) {
        return app.jdbc
                .sql("SELECT body FROM notes WHERE id = ?")
                .param(key)
                .query(String.class)
                .single();
    }
}
