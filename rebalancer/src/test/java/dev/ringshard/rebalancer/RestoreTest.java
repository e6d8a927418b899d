package dev.ringshard.rebalancer;

import static dev.ringshard.rebalancer.Estate.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.cluster.Provisioner;
import dev.ringshard.commit.Sweep;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.rebalancer.job.ShardView;
import dev.ringshard.rebalancer.repair.Finding;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import dev.ringshard.testkit.PostgresServer;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** One server is put back to a base backup, on its own port. */
class RestoreTest {
    private static final String ACCEPT = "SELECT ringshard.accept_data_loss()";

    @AutoClose
    private static final PostgresCluster SERVERS =
            PostgresCluster.builder().servers(1).durable(false).start();

    private final PostgresServer restoredServer = SERVERS.server(0);

    private Estate createEstate(String restoredShard) {
        return new Estate(shard -> shard.equals(restoredShard) ? restoredServer : Servers.shared());
    }

    @Test
    void aRestoredHomeRollsNothingBackOverwritesNothingAndReissuesNoId() throws Exception {
        try (Estate estate = createEstate("home")) {
            estate.grow("s1", "s2");
            TestCluster cluster = estate.cluster;
            long homeKey = estate.keyOn("home");
            long firstKey = estate.keyOn("s1");
            long secondKey = estate.keyOn("s2");
            PostgresServer backup = restoredServer.takeBackup();
            long issuedId = estate.ticket(estate.app, homeKey);
            estate.app.close(); // Only its last sweep is sure to have recorded home after the backup.
            estate.rebalancer.close();
            // A transfer that was decided and committed on s1, and is still prepared on s2.
            String gid = "ringshard:%s:%s:%d:s2"
                    .formatted(cluster.state().id(), UUID.randomUUID(), System.currentTimeMillis());
            cluster.databases.get("s1").execute(Bank.deposit(firstKey));
            cluster.databases
                    .get("s2")
                    .execute("BEGIN; " + Bank.deposit(secondKey) + "; PREPARE TRANSACTION '" + gid + "'");

            restoredServer.restore(backup);

            try (Sweep sweep = new Sweep(cluster.connector, Duration.ZERO);
                    Session home = cluster.connector.openHome()) {
                assertThatThrownBy(() -> sweep.run(home)).hasMessageContaining("home lacks writes");
            }
            assertThatThrownBy(estate::start).hasMessageContainingAll("home lacks writes", "fork", "/actuator/catalog");
            assertThat(estate.audit.run().findings())
                    .extracting(Finding::kind, Finding::shard)
                    .contains(tuple(Finding.Kind.RESTORE, "home"));
            assertThatThrownBy(() -> estate.rebuild.run(estate.given("s1", "s2"), true))
                    .hasMessageContainingAll(gid, "decision may be lost");

            cluster.databases.get("s2").execute("COMMIT PREPARED '" + gid + "'");
            estate.rebuild.run(estate.given("s1", "s2"), false);
            Instance instance = estate.start();
            assertThat(List.of(estate.balance(instance, firstKey), estate.balance(instance, secondKey)))
                    .containsExactly(1L, 1L);
            assertThat(estate.ticket(instance, homeKey)).isGreaterThan(issuedId);
            estate.assertClean();
        }
    }

    @Test
    void aRunningInstanceRefusesARestoredHomeAndServesTheOtherShards() throws Exception {
        try (Estate estate = createEstate("home")) {
            estate.grow("s1");
            long homeKey = estate.keyOn("home");
            PostgresServer backup = restoredServer.takeBackup();
            estate.app.jdbc.sql("INSERT INTO countries VALUES ('fr')").update();
            estate.cluster.awaitRecordedPositions();

            restoredServer.restore(backup);

            awaitRefusal(() -> estate.ticket(estate.app, homeKey), "home lacks writes");
            assertThat(estate.balance(estate.app, estate.keyOn("s1"))).isZero();
            assertThatThrownBy(estate::start).hasMessageContaining("has seen a newer one");
            estate.rebuild.run(estate.given("s1"), true);
            assertThat(estate.cluster.everywhere("SELECT code FROM countries")).containsExactly("fr", "fr");
            await().ignoreExceptions().until(() -> estate.balance(estate.app, homeKey) == 0);
        }
    }

    @Test
    void aRestoredShardFailsAloneUntilItsLossIsAcceptedAndStaysRefusedWithOldRanges() throws Exception {
        try (Estate estate = createEstate("s1")) {
            estate.grow("s1");
            TestCluster cluster = estate.cluster;
            long key = estate.keyOn("s1");
            restoredServer.restart();
            await().ignoreExceptions().until(() -> estate.balance(estate.app, key) == 0);
            PostgresServer backup = restoredServer.takeBackup();
            estate.app.jdbc.sql(Bank.deposit(key)).update();
            cluster.awaitRecordedPositions();

            restoredServer.restore(backup);

            awaitRefusal(() -> estate.balance(estate.app, key), ACCEPT);
            Instance later = estate.start();
            for (Instance instance : List.of(estate.app, later)) {
                awaitRefusal(() -> countAccounts(instance), ACCEPT);
                assertThat(estate.balance(instance, estate.keyOn("home"))).isZero();
            }
            assertThat(estate.audit.run().findings())
                    .extracting(Finding::kind, Finding::shard)
                    .containsExactly(tuple(Finding.Kind.RESTORE, "s1"));
            until(() -> cluster.state().shard("s1").problem() != null);
            assertThat(cluster.shards.list()).extracting(ShardView::health).containsExactly("UP", "DOWN");

            cluster.databases.get("s1").execute(ACCEPT);

            until(() -> cluster.state().shard("s1").problem() == null);
            await().ignoreExceptions().until(() -> countAccounts(estate.app) == Estate.ACCOUNTS);
            assertThat(estate.balance(estate.app, key)).isZero();
            estate.assertClean();

            cluster.shards.put("s1", null, 3.0);
            estate.rebalance();
            restoredServer.restore(backup);
            cluster.databases.get("s1").execute(ACCEPT);

            awaitRefusal(() -> countAccounts(estate.app), "from before a rebalance");
            assertThat(cluster.shards.list()).extracting(ShardView::health).containsExactly("UP", "DOWN");
            Instance last = estate.start();
            assertThat(estate.balance(last, estate.keyOn("home"))).isZero();
            awaitRefusal(() -> countAccounts(last), "from before a rebalance");
        }
    }

    @Test
    void theRemedyWorksAfterAClockCorrectionAndRestoresTheReferenceRows() throws Exception {
        try (Estate estate = createEstate("s1")) {
            estate.grow("s1");
            TestCluster cluster = estate.cluster;
            Database s1 = cluster.databases.get("s1");
            cluster.awaitRecordedPositions();
            PostgresServer backup = restoredServer.takeBackup();
            estate.app.jdbc.sql("INSERT INTO countries VALUES ('fr')").update();
            s1.execute("UPDATE ringshard.position_history SET millis = millis + 86400000");
            until(() -> cluster.on("home")
                    .sql("SELECT to_timestamp(millis / 1000) > now() + '1 hour' FROM ringshard.peer_position")
                    .query(Boolean.class)
                    .single());
            restoredServer.restore(backup);

            until(() -> cluster.state().shard("s1").problem() != null);
            s1.execute(cluster.state().shard("s1").problem().replaceFirst(".*(SELECT .*\\)).*", "$1"));

            String sql = "SELECT count(*) FROM accounts, countries WHERE id = " + estate.keyOn("s1");
            long joinedRowCount = await().ignoreExceptions()
                    .until(() -> estate.app.jdbc.sql(sql).query(Long.class).single(), _ -> true);
            assertThat(joinedRowCount).isOne();
            estate.app.jdbc.sql("INSERT INTO countries VALUES ('de')").update();
            estate.assertClean();
        }
    }

    @Test
    void aRunningInstanceRefusesAShardThatIsRestoredTogetherWithHome() throws Exception {
        try (Estate estate = new Estate(shard -> shard.equals("s2") ? Servers.shared() : restoredServer)) {
            estate.grow("s1", "s2");
            long key = estate.keyOn("s1");
            PostgresServer backup = restoredServer.takeBackup();
            estate.app.jdbc.sql(Bank.deposit(key)).update();
            // The instance reads a recorded position within one more round.
            for (int round = 0; round < 3; round++) {
                estate.cluster.awaitRecordedPositions();
            }
            restoredServer.restore(backup);

            awaitRefusal(() -> estate.balance(estate.app, key), ACCEPT);

            estate.rebuild.run(estate.given("s1", "s2"), true);
            await().ignoreExceptions().until(() -> estate.balance(estate.app, key) == 0);
        }
    }

    @Test
    void aHomeFromBeforeAShardJoinedCannotAddThatShardAgain() throws Exception {
        try (Estate estate = createEstate("home")) {
            TestCluster cluster = estate.cluster;
            PostgresServer backup = restoredServer.takeBackup();
            estate.grow("s1");
            estate.app.jdbc.sql("INSERT INTO countries VALUES ('fr')").update();
            estate.app.close();
            estate.rebalancer.close();
            restoredServer.restore(backup);
            estate.start().close();

            assertThatThrownBy(() -> cluster.addShard("s1", cluster.databases.get("s1")))
                    .hasMessageContainingAll("shard s1 has seen a newer one", "/actuator/catalog");
            // A backup can also have the shard registered, and not yet ready.
            try (Session home = cluster.connector.openHome()) {
                new Catalog(home).register(estate.given("s1").getFirst());
            }
            new Provisioner(cluster.connector, Migrations.NONE).provisionWaiting();
            assertThat(cluster.everywhere("SELECT code FROM countries")).containsExactly("fr");
            assertThat(cluster.state().shard("s1").problem()).contains("shard s1 has seen a newer one");

            estate.rebuild.run(estate.given("s1"), true);
            estate.assertServesEveryAccount(estate.start());
            assertThat(cluster.everywhere("SELECT code FROM countries")).containsExactly("fr", "fr");
        }
    }

    @Test
    void anInstanceStartsWhileAShardWaitsForItsSynchronousStandby() throws Exception {
        try (Estate estate = createEstate("s1");
                Psql admin = new Psql(restoredServer.connectAsSuperuser("postgres"))) {
            estate.grow("s1");
            admin.run("ALTER SYSTEM SET synchronous_standby_names = absent");
            try {
                admin.run("SELECT pg_reload_conf()");
                until(() -> !admin.strings("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
                        .isEmpty());

                estate.assertServesEveryAccount(CompletableFuture.supplyAsync(estate::start, Threads.named("test"))
                        .get(15, TimeUnit.SECONDS));
            } finally {
                admin.run("ALTER SYSTEM RESET synchronous_standby_names");
                admin.run("SELECT pg_reload_conf()");
            }
        }
    }

    private static long countAccounts(Instance instance) {
        return instance.jdbc
                .sql("SELECT count(*) FROM accounts")
                .query(Long.class)
                .single();
    }

    /** The first calls may meet a connection that the restore has cut. None may succeed. */
    private static void awaitRefusal(Runnable call, String message) {
        await().pollDelay(Duration.ZERO).until(() -> {
            try {
                call.run();
            } catch (RuntimeException e) {
                return e.getMessage().contains(message);
            }
            throw new AssertionError("A statement ran on the restored server");
        });
    }
}
