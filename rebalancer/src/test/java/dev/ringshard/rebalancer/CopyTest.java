package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Login;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.rebalancer.job.JobDesk;
import dev.ringshard.rebalancer.job.Rebalancer;
import dev.ringshard.rebalancer.job.ShardDesk;
import dev.ringshard.rebalancer.repair.Audit;
import dev.ringshard.rebalancer.repair.Finding;
import dev.ringshard.rebalancer.repair.Rebuild;
import dev.ringshard.rebalancer.service.ServiceApp;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** Processes that are started on copies of a production cluster's databases. */
@ExtendWith(OutputCaptureExtension.class)
class CopyTest {

    /** Everything that a process on a copy could change on a shard. */
    private static final String SHARD_STATE = """
            SELECT concat((SELECT count(*) FROM accounts), ARRAY(TABLE countries), (SELECT i FROM ringshard.identity i),
                          (SELECT revision FROM ringshard.witness), ARRAY(SELECT p::text FROM ringshard.peer_position p ORDER BY 1),
                          ARRAY(SELECT state FROM ringshard.transfer ORDER BY move))
            """;

    @Test
    void aBaseBackupOfHomeWritesNothingToProduction(CapturedOutput log) throws Exception {
        try (PostgresCluster servers =
                        PostgresCluster.builder().servers(1).durable(false).start();
                Estate production = new Estate(shard -> shard.equals("home") ? servers.server(0) : Servers.shared())) {
            production.grow("s1");
            production.app.close();
            production.rebalancer.close();
            Connector copy = createConnector(servers.server(0).startCopy().copyOf(production.home), Map.of());
            List<String> stateBefore = production.cluster.everywhere(SHARD_STATE);

            // Production is stopped, so no position tells the two apart.
            assertThatThrownBy(() -> startInstance(copy)).hasMessageContainingAll("shard home is a copy", "fork");
            assertThat(new Audit(copy).run().findings())
                    .extracting(Finding::kind)
                    .containsExactly(Finding.Kind.RESTORE);
            assertThatThrownBy(() -> new Rebuild(copy, Estate.LEASE).run(production.given("s1"), true))
                    .hasMessageContainingAll("home is running at", "fork");
            new ShardDesk(copy).remove("s1");
            new JobDesk(copy).start(null, null);
            runRebalancerUntil(copy, log, "shard home is a copy");
            assertThat(production.cluster.everywhere(SHARD_STATE)).isEqualTo(stateBefore);

            // Production has gone on, and its home is out of reach.
            try (Instance instance = production.start()) {
                production.ticket(instance, production.keyOn("home"));
                assertThatThrownBy(() -> new Rebuild(copy, Estate.LEASE).run(production.given("s1"), true))
                        .hasMessageContaining("Another home of this cluster is using the given shards");
            }
            servers.server(0).kill();
            String s1Before = readState(production, "s1");
            runRebalancerUntil(copy, log, "home lacks writes");
            assertThatThrownBy(() -> startInstance(copy)).hasMessageContainingAll("home lacks writes", "fork");
            assertThat(readState(production, "s1")).isEqualTo(s1Before);

            servers.server(0).restart();
            production.assertServesEveryAccount(production.start());
            production.assertClean();
        }
    }

    @Test
    void dumpsBecomeAnIndependentClusterOnlyByAFork(@TempDir Path directory, CapturedOutput output) throws Exception {
        try (Estate production = new Estate()) {
            production.grow("s1", "s2");
            Map<String, Database> staging = new HashMap<>();
            for (String shard : List.of("home", "s1", "s2")) {
                staging.put(
                        shard,
                        PgDump.of(production.cluster.databases.get(shard), directory)
                                .restoreInto(Servers.shared().createDatabase()));
            }
            Database home = staging.get("home");
            Connector withoutS2 = createConnector(home, Map.of("s1", staging.get("s1")));
            assertThatThrownBy(() -> startInstance(withoutS2)).hasMessageContainingAll("restored from a dump", "fork");
            home.execute("SELECT ringshard.confirm_restore()");
            assertThatThrownBy(() -> startInstance(withoutS2)).hasMessageContainingAll("is a copy", "fork");

            String s1 = "s1=" + staging.get("s1").url();
            String originalS2 = production.cluster.databases.get("s2").url();
            assertThat(ServiceApp.runFork(home, "--help")).isZero();
            assertThat(ServiceApp.runFork(home, s1)).isOne();
            assertThat(ServiceApp.runFork(home, s1, "s2=" + originalS2.replace("127.0.0.1", "localhost")))
                    .isOne();
            assertThat(ServiceApp.runFork(home, s1, "s2=" + staging.get("s1").url()))
                    .isOne();
            assertThat(output.getAll())
                    .contains(
                            "Usage:",
                            "No copy was given of shard s2",
                            "shard s2 is the original",
                            "same database as shard s1");
            // The first fork fails after it has stored the copies' URLs in the catalog.
            staging.get("s2").execute("""
                    CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'interrupted'; END $$;
                    CREATE TRIGGER fail BEFORE DELETE ON ringshard.copied_table EXECUTE FUNCTION fail()
                    """);
            assertThat(ServiceApp.runFork(home, s1, "s2=" + staging.get("s2").url()))
                    .isOne();
            assertThat(output.getAll()).contains("ERROR: interrupted");
            staging.get("s2").execute("DROP FUNCTION fail CASCADE");
            assertThat(ServiceApp.runFork(home, s1, "s2=" + originalS2)).isOne();
            assertThat(ServiceApp.runFork(
                            home,
                            s1,
                            "--ringshard.shards.s2.url=" + staging.get("s2").url()))
                    .isZero();

            Connector forked = createConnector(home, Map.of());
            try (Instance instance = startInstance(forked)) {
                assertThat(instance.router.view().cluster().id())
                        .isNotEqualTo(production.cluster.state().id());
                assertThat(instance.jdbc.sql("UPDATE accounts SET balance = 5").update())
                        .isEqualTo(Estate.ACCOUNTS);
                instance.jdbc.sql("INSERT INTO countries VALUES ('de')").update();
            }
            assertThat(new Audit(forked).run().findings()).isEmpty();
            assertThat(production.cluster.everywhere(
                            "SELECT sum(balance) + (SELECT count(*) FROM countries) FROM accounts"))
                    .containsExactly("0", "0", "0");
            production.assertClean();
        }
    }

    @Test
    void dumpsFromDifferentTimesThatAreAllRestoredInPlaceNeedOnlyAConfirmation(@TempDir Path directory)
            throws Exception {
        try (Estate estate = new Estate()) {
            estate.grow("s1");
            PgDump homeDump = PgDump.of(estate.home, directory, "--clean");
            estate.cluster.awaitRecordedPositions();
            PgDump s1Dump = PgDump.of(estate.cluster.databases.get("s1"), directory, "--clean");
            estate.app.close();
            estate.rebalancer.close();

            homeDump.restore("SELECT");
            s1Dump.restore("SELECT");
            estate.home.execute("SELECT ringshard.confirm_restore()");

            estate.assertServesEveryAccount(estate.start());
            estate.assertClean();
        }
    }

    @Test
    void aNewDatabaseUnderTheNameOfARemovedShardIsNoRestore() throws Exception {
        try (Estate estate = new Estate()) {
            estate.grow("s1");
            estate.cluster.awaitRecordedPositions();
            estate.cluster.shards.remove("s1");
            estate.rebalance();

            estate.grow("s1");

            estate.assertServesEveryAccount(estate.app);
            estate.assertClean();
        }
    }

    private static String readState(Estate estate, String shard) {
        return estate.cluster.on(shard).sql(SHARD_STATE).query(String.class).single();
    }

    private static void runRebalancerUntil(Connector connector, CapturedOutput log, String message) {
        try (Rebalancer rebalancer = new Rebalancer(connector, Duration.ofSeconds(10), (_, _) -> {})) {
            rebalancer.start();
            Estate.until(() -> log.getAll().contains(message));
        }
    }

    private static Connector createConnector(Database home, Map<String, Database> others) {
        Map<String, Login> logins = new HashMap<>();
        others.forEach((name, database) ->
                logins.put(name, new Login(ShardUrl.parse(database.url(), name), null, null)));
        return new Connector(
                new Login(ShardUrl.parse(home.url(), "home"), home.username(), home.password()),
                logins,
                new Properties());
    }

    private static Instance startInstance(Connector connector) {
        return new Instance(
                connector,
                Migrations.NONE,
                Estate.TABLES,
                List.of(Shard.wanted("home", connector.homeUrl(), 1)),
                Estate.LEASE);
    }
}
