package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Login;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.Term;
import dev.ringshard.rebalancer.job.ShardDesk;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import dev.ringshard.testkit.PostgresServer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Each test leaves the standby that it promoted to the next, as its primary. */
class PromotionTest {

    private static final String SCHEMA = "CREATE TABLE notes (id bigint PRIMARY KEY)";
    private static final TableSettings TABLES = new TableSettings(Map.of("notes", "id"), List.of());

    private static PostgresCluster servers;
    private static PostgresServer primary;

    @BeforeAll
    static void start() {
        servers = PostgresCluster.builder().durable(false).start();
        primary = servers.server(0);
    }

    @AfterAll
    static void stop() {
        servers.close();
    }

    @Test
    void aPromotionOfHomeWhileItGivesUpRangesLosesNothing() throws Exception {
        primary = Failover.run(primary, "home", Milestone.GONE);
    }

    @Test
    void aPromotionOfTheTargetDuringADrainLosesNothing() throws Exception {
        primary = Failover.run(primary, "s1", Milestone.DRAIN_APPLIED);
    }

    @Test
    void routersFollowAChangedUrlThoughTheirConfigurationHasTheOldOne() throws Exception {
        Database s1 = primary.createDatabase();
        Database home = Servers.shared().createDatabase();
        s1.execute(SCHEMA + "; ALTER DATABASE " + s1.name() + " SET synchronous_commit = local");
        try (TestCluster cluster = new TestCluster(home, SCHEMA, TABLES)) {
            ShardUrl old = ShardUrl.parse(s1.url(), "s1");
            Connector configured = new Connector(
                    new Login(cluster.connector.homeUrl(), home.username(), home.password()),
                    Map.of("s1", new Login(old, null, null)),
                    new Properties());
            Supplier<Instance> start = () -> cluster.closing(new Instance(
                    configured,
                    Migrations.NONE,
                    TABLES,
                    List.of(Shard.wanted("home", configured.homeUrl(), 1), Shard.wanted("s1", old, 1)),
                    Duration.ofSeconds(10)));
            Instance app = start.get();
            PostgresServer standby = primary.startSynchronousStandby();
            String next = standby.copyOf(s1).url();
            ShardDesk desk = new ShardDesk(configured);
            assertACommitOnTwoShardsWaitsFor(standby, app, s1);
            assertANewLeaderLetsACommitWaitFor(standby, cluster, s1);

            assertThatThrownBy(() -> desk.put("s1", next, null)).hasMessageContaining("leads to a standby");
            assertThatThrownBy(() ->
                            desk.put("s1", Servers.shared().createDatabase().url(), null))
                    .hasMessageContaining("no shard");
            assertThatThrownBy(() -> desk.put("home", next, null)).hasMessageContaining("spring.datasource.url");
            standby.promote();
            assertThatThrownBy(() -> desk.put("s1", next, null)).hasMessageContaining("still takes writes");
            primary.kill();
            primary = standby;
            assertThat(desk.put("s1", next, null).url()).isEqualTo(next);

            await().ignoreExceptions().until(() -> count(app) == 20);
            assertThat(count(start.get())).isEqualTo(20);

            standby.copyOf(s1).execute("UPDATE ringshard.transfer SET last_word = '{}'");
            assertThatThrownBy(() -> desk.put("s1", next + "?ssl=false", null)).hasMessageContaining("old copy");
        }
    }

    /** The application asks for no standby's answer, and a promotion could then undo one shard's part alone. */
    private static void assertACommitOnTwoShardsWaitsFor(PostgresServer standby, Instance app, Database s1) {
        standby.kill();
        String rows =
                IntStream.rangeClosed(1, 20).mapToObj(id -> "(" + id + ")").collect(Collectors.joining(", "));
        CompletableFuture<Integer> insert = CompletableFuture.supplyAsync(
                () -> app.jdbc.sql("INSERT INTO notes (id) VALUES " + rows).update(), Threads.named("writer"));
        try (Psql psql = Psql.to(s1)) {
            await().until(() -> !psql.strings("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
                    .isEmpty());
        }
        standby.restart();
        assertThat(insert.orTimeout(30, TimeUnit.SECONDS).join()).isEqualTo(20);
    }

    /** Were its backend ended, the commit would show at once, and routers could act on a hand-over that a promotion undoes. */
    private static void assertANewLeaderLetsACommitWaitFor(PostgresServer standby, TestCluster cluster, Database s1) {
        standby.kill();
        String waiting = "SELECT application_name FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
        try (Psql psql = Psql.to(s1);
                Psql old = Psql.to(s1).run("SET application_name = 'ringshard-leader 1'; SET synchronous_commit = on");
                Term next = new Term(cluster.connector, cluster.state(), 2)) {
            CompletableFuture<String> commit = old.start("CREATE TABLE waited ()");
            await().until(() -> psql.strings(waiting).contains("ringshard-leader 1"));
            CompletableFuture<Void> stamp =
                    CompletableFuture.runAsync(() -> next.use("s1", session -> {}), Threads.named("leader"));
            await().until(() -> psql.strings(waiting).contains("ringshard-leader 2"));
            standby.restart();
            assertThat(commit.join()).isEqualTo("ok");
            stamp.orTimeout(30, TimeUnit.SECONDS).join();
        }
    }

    private static int count(Instance app) {
        return app.jdbc.sql("SELECT count(*) FROM notes").query(Integer.class).single();
    }
}
