package dev.ringshard.rebalancer;

import static dev.ringshard.rebalancer.Estate.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.Move;
import dev.ringshard.commit.Sweep;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.rebalancer.repair.Finding;
import dev.ringshard.rebalancer.repair.Rebuild;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import dev.ringshard.testkit.Database;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LostCatalogTest {

    private static final String CURE = "POST /actuator/catalog";

    @AutoClose
    private final Estate estate = new Estate();

    private final TestCluster cluster = estate.cluster;
    private final Instance app = estate.app;

    @Test
    void aDroppedSchemaIsRebuiltWithItsWeightsGuardsAndSequenceBlocks() {
        estate.grow("s1", "s2", "s3");
        long spent = estate.ticket(app, estate.keyOn("s3"));
        cluster.shards.remove("s3");
        cluster.shards.put("s2", null, 2.0);
        estate.rebalance();
        cluster.databases.remove("s3");
        app.jdbc.sql("INSERT INTO countries VALUES ('fr')").update();
        String replaced = cluster.databases.get("s1").url() + "\njdbc:postgresql://127.0.0.1/former";
        try (Session home = cluster.connector.openHome()) {
            new Catalog(home).setUrl("s1", replaced);
        }
        estate.start().close();
        Ring ring = cluster.state().ring();
        long homes = estate.keyOn("home");

        estate.home.execute("DROP SCHEMA ringshard CASCADE");

        assertThatThrownBy(estate::start).hasMessageContainingAll("no new cluster is founded", CURE);
        until(() -> !app.router.view().isLeased());
        assertThat(estate.balance(app, estate.keyOn("s1"))).isZero();
        for (String refused : List.of("SELECT count(*) FROM accounts", "INSERT INTO countries VALUES ('de')")) {
            await().untilAsserted(() -> assertThatThrownBy(
                            () -> app.jdbc.sql(refused).query().listOfRows())
                    .hasMessageContaining(CURE));
        }
        assertThat(estate.audit.run().findings()).extracting(Finding::kind).containsExactly(Finding.Kind.CATALOG);
        assertThatThrownBy(() -> estate.rebuild.run(List.of(), false))
                .hasMessageContaining("No shard owns 100% of the ring");
        assertThatThrownBy(() -> estate.rebuild.run(estate.given("s1"), true))
                .hasMessageContainingAll(
                        "No shard owns 50% of the ring",
                        "s2=" + cluster.databases.get("s2").url());
        Rebuild.Report preview = estate.rebuild.preview(estate.given("s1", "s2"));
        assertThat(preview.problems()).isEmpty();
        assertThat(preview.shards()).extracting(Rebuild.Member::weight).containsExactly(1.0, 1.0, 2.0);
        assertThat(cluster.on("home")
                        .sql("SELECT to_regnamespace('ringshard') IS NULL")
                        .query(Boolean.class)
                        .single())
                .isTrue();

        assertThat(estate.rebuild.run(estate.given("s1", "s2"), false).rebuilt())
                .isTrue();

        assertThat(cluster.state().ring().rangesByShard()).isEqualTo(ring.rangesByShard());
        assertThat(cluster.state().shard("s1").url()).isEqualTo(replaced);
        assertThat(cluster.state().ring().version()).isGreaterThan(ring.version());
        estate.awaitLease(app);
        assertThat(estate.ticket(app, homes))
                .as("above the removed shard's block")
                .isGreaterThan(spent + 999_000_000_000L);
        app.jdbc.sql("INSERT INTO countries VALUES ('de')").update();
        assertThat(cluster.everywhere("SELECT count(*) FROM countries")).containsExactly("2", "2", "2");
        estate.assertRecovered();
    }

    @Test
    void tablesThatAreLostInTheMiddleOfAJobAreRebuiltOnEitherSideOfThePointOfNoReturn() {
        estate.add("s1", "s2");
        Hold hold = new Hold(cluster, Milestone.GONE);
        cluster.jobs.start(null, null);
        Move gone = hold.arrival();
        assertThat(estate.rebuild.preview(estate.given("s1", "s2")).problems())
                .singleElement()
                .asString()
                .contains("A job is running");

        estate.home.execute("DROP TABLE ringshard.ring CASCADE; DROP TABLE ringshard.job CASCADE");

        assertThatThrownBy(estate::start).hasMessageContaining(CURE);
        assertThatThrownBy(() -> estate.rebuild.run(estate.given("s1", "s2"), false))
                .hasMessageContainingAll("Shard home holds", "Shard s2 holds", "acceptWarnings");
        estate.rebuild.run(estate.given("s1", "s2"), true);
        hold.release();

        assertThat(cluster.state().ring().rangesByShard())
                .isEqualTo(Map.of("home", Ranges.ALL.minus(gone.ranges()), "s1", gone.ranges()));
        cluster.awaitReady("s2");
        estate.assertRecovered();
    }

    @Test
    void aRebuildReplacesEveryObjectOfAShardFormatThatHasLostOne() {
        estate.grow("s1");

        estate.home.execute("DROP TABLE ringshard.position_history CASCADE");

        assertThatThrownBy(estate::start).hasMessageContaining(CURE);
        estate.rebuild.run(estate.given("s1"), true);
        estate.assertRecovered();
    }

    @Test
    void aDumpFromBeforeTheSecondShardIsRefusedThoughNothingInItNamesThatShard(@TempDir Path folder) throws Exception {
        PgDump dump = PgDump.of(estate.home, folder, "--schema", "ringshard");
        estate.grow("s1");
        long moved = estate.keyOn("s1");
        app.close();
        estate.rebalancer.close();

        dump.restore("DROP SCHEMA ringshard CASCADE");

        assertThatThrownBy(estate::start).hasMessageContainingAll("restored from a dump", CURE);
        assertThatThrownBy(() -> cluster.jobs.start(null, null)).hasMessageContaining(CURE);
        assertThatThrownBy(() -> estate.rebuild.run(List.of(), false)).hasMessageContaining("No other shard was given");
        estate.rebuild.run(estate.given("s1"), false);
        Instance later = estate.start();
        assertThat(later.shards.shardOf(moved)).isEqualTo("s1");
        estate.assertServesEveryAccount(later);
        estate.assertClean();
    }

    @Test
    void aRestoredCatalogDecidesNothingUntilItIsConfirmed(@TempDir Path folder) throws Exception {
        estate.grow("s1");
        PgDump dump = PgDump.of(
                estate.home, folder, "--data-only", "--table", "ringshard.trust", "--table", "ringshard.decision");
        String gid =
                "ringshard:%s:%s:%d:s1".formatted(cluster.state().id(), UUID.randomUUID(), System.currentTimeMillis());

        dump.restore("DELETE FROM ringshard.trust; DELETE FROM ringshard.decision");
        Database s1 = cluster.databases.get("s1");
        s1.execute("BEGIN; " + Bank.deposit(estate.keyOn("s1")) + "; PREPARE TRANSACTION '" + gid + "'");

        try (Sweep sweep = new Sweep(cluster.connector, Duration.ZERO);
                Session home = cluster.connector.openHome()) {
            assertThatThrownBy(() -> sweep.run(home)).hasMessageContaining("confirm_restore");
        }
        assertThatThrownBy(() -> estate.rebuild.run(estate.given("s1"), true))
                .hasMessageContainingAll(gid, "decision may be lost");
        until(() -> !app.router.view().isLeased());
        estate.assertServesEveryAccount(app);
        assertThatThrownBy(() ->
                        app.jdbc.sql("INSERT INTO countries VALUES ('de')").update())
                .hasStackTraceContaining("restored from a dump");
        s1.execute("COMMIT PREPARED '" + gid + "'");
        estate.home.execute("SELECT ringshard.confirm_restore()");
        estate.awaitLease(app);
        assertThat(estate.balance(estate.start(), estate.keyOn("s1"))).isOne();
    }

    @Test
    void allOfHomeFromTheMiddleOfAJobNeitherResumesItNorServesItsOldRows() throws Exception {
        estate.add("s1");
        Hold hold = new Hold(cluster, Milestone.VERIFIED);
        Job job = cluster.jobs.start(null, null);
        hold.arrival();
        estate.backUpFiles("home");
        hold.release();
        assertThat(cluster.awaitEnd(job).state()).isEqualTo(Job.State.DONE);
        estate.grow("s2");
        long moved = estate.keyOn("s1");
        long spent = estate.ticket(app, estate.keyOn("home"));
        app.jdbc.sql(Bank.deposit(moved)).update();
        app.jdbc.sql("INSERT INTO countries VALUES ('fr')").update();

        estate.restoreFiles("home");
        app.router.pools().of("home").getHikariPoolMXBean().softEvictConnections();

        assertThatThrownBy(estate::start).hasMessageContainingAll("has seen a newer one", CURE);
        until(() -> !app.router.view().isLeased());
        assertThatThrownBy(() -> estate.balance(app, estate.keyOn("home"))).hasMessageContaining(CURE);
        assertThat(estate.balance(app, moved)).isOne();
        assertThat(estate.audit.run().findings())
                .extracting(Finding::kind)
                .contains(Finding.Kind.CATALOG, Finding.Kind.OWNERSHIP);
        assertThatThrownBy(() -> estate.home.execute("SELECT ringshard.confirm_restore()"))
                .hasStackTraceContaining("newer one");

        assertThat(estate.rebuild.run(estate.given("s1", "s2"), true).warnings())
                .satisfiesExactly(
                        first -> assertThat(first).contains("reference tables have missed writes"),
                        second -> assertThat(second).contains("Shard home holds", "accounts"));

        assertThat(cluster.jobs.find(job.id()).orElseThrow().error()).contains("catalog was rebuilt");
        estate.awaitLease(app);
        assertThat(estate.ticket(app, estate.keyOn("home"))).isGreaterThan(spent);
        estate.assertRecovered();
        assertThat(estate.balance(app, moved)).isOne();
        assertThat(cluster.everywhere("SELECT code FROM countries")).containsExactly("fr", "fr", "fr");
    }

    @Test
    void withNoInstanceRunningTheShardsThemselvesExposeOldFiles() {
        estate.grow("s1");
        estate.backUpFiles("s1");
        estate.add("s2");
        Hold hold = new Hold(cluster, Milestone.VERIFIED);
        Job job = cluster.jobs.start(null, null);
        hold.arrival();
        estate.backUpFiles("home");
        hold.release();
        assertThat(cluster.awaitEnd(job).state()).isEqualTo(Job.State.DONE);
        cluster.databases.get("s2").execute("UPDATE accounts SET balance = 7");
        app.close();
        estate.rebalancer.close();

        estate.restoreFiles("s1");
        assertThatThrownBy(() -> estate.rebuild.run(estate.given("s1", "s2"), true))
                .hasMessageContainingAll("s1 and s2", "each claim the same");
        estate.restoreFiles("s1");
        estate.restoreFiles("home");

        assertThatThrownBy(estate::start).hasMessageContainingAll("shard s1 has seen a newer one", CURE);
        // Without that verdict, a rebalancer has to come to its own.
        estate.home.execute("""
                UPDATE ringshard.trust SET doubt = NULL; SELECT ringshard.confirm_restore();
                UPDATE ringshard.leader SET expires_at = '-infinity'
                """);
        List<String> accounts = cluster.everywhere("SELECT a::text FROM accounts a ORDER BY id");
        cluster.startRebalancer();
        until(() -> cluster.on("home")
                .sql("SELECT ringshard.doubt() IS NOT NULL")
                .query(Boolean.class)
                .single());
        assertThat(cluster.everywhere("SELECT a::text FROM accounts a ORDER BY id"))
                .isEqualTo(accounts);
        assertThat(cluster.everywhere("SELECT state FROM ringshard.transfer WHERE state NOT IN ('open', 'gone')"))
                .containsExactly("leaving");
    }
}
