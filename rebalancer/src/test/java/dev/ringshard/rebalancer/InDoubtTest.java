package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.cluster.Migrations;
import dev.ringshard.commit.Sweep;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Transactions that a dead application left prepared, and what moves, deployments and other clusters make of them. */
class InDoubtTest {

    private static final String SCHEMA = "CREATE TABLE accounts (id bigint PRIMARY KEY)";

    @Test
    void aRebalancerAloneResolvesAndSoDoesADeploymentThatWaitsForTheLocks() throws Exception {
        try (TestCluster served = abandoned();
                TestCluster deployed = abandoned();
                TestCluster neighbour = abandoned()) {
            leaveInDoubt(served, "home", "INSERT INTO accounts VALUES (1)", true);
            leaveInDoubt(served, "home", "INSERT INTO accounts VALUES (2)", false);
            leaveInDoubt(deployed, "home", "INSERT INTO accounts VALUES (3)", true);
            String anotherClusters = leaveInDoubt(neighbour, "home", "INSERT INTO accounts VALUES (4)", true);
            served.databases.get("home").execute("BEGIN; PREPARE TRANSACTION 'ringshard:of someone else'");

            served.startRebalancer();
            CompletableFuture.runAsync(
                            () -> deployed.startInstance(lockingAccounts(deployed), Duration.ofSeconds(10)),
                            Threads.named("deployment"))
                    .get(30, TimeUnit.SECONDS);
            await().atMost(Duration.ofSeconds(30))
                    .until(() -> prepared(served).equals(List.of("ringshard:of someone else")));

            assertThat(served.everywhere("SELECT id FROM accounts")).containsExactly("1");
            assertThat(deployed.everywhere("SELECT id FROM accounts")).containsExactly("3");
            assertThat(prepared(neighbour)).containsExactly(anotherClusters);
            served.databases.get("home").execute("ROLLBACK PREPARED 'ringshard:of someone else'");
            sweep(neighbour);
        }
    }

    @Test
    void aHandOverWaitsForATransactionInDoubtAndARemovedShardIsStillResolved() throws Exception {
        try (Bank bank = new Bank()) {
            Hold verified = bank.holdAt(Milestone.VERIFIED);
            Job job = bank.start();
            verified.arrival();
            leaveInDoubt(bank.cluster, "home", Bank.deposit(bank.moving), true);
            verified.release();
            bank.awaitWaitingFor(job, "a prepared transaction on shard home");
            assertThat(bank.passed).doesNotContain(Milestone.GATE_CLOSED);
            sweep(bank.cluster);
            bank.assertEnds(job, Job.State.DONE);
            assertThat(bank.balances(bank.moving)).containsExactly("1");

            assertHomeCommitsLast(bank);

            leaveInDoubt(bank.cluster, "s1", "INSERT INTO countries VALUES ('fr')", true);
            bank.cluster.shards.remove("s1");
            bank.rebalance();
            assertThat(bank.cluster.state().shards()).containsOnlyKeys("home");
            sweep(bank.cluster);
            assertThat(bank.cluster.everywhere("SELECT code FROM countries")).containsExactly("fr");
        }
    }

    private static void assertHomeCommitsLast(Bank bank) {
        String gid = leaveInDoubt(bank.cluster, "home", "SELECT pg_advisory_xact_lock(7)", true);
        bank.psql("home").run("UPDATE ringshard.decision SET shards = '{home, s1}'");
        bank.setReachable("s1", false);
        try (Sweep sweep = new Sweep(bank.cluster.connector, Duration.ZERO);
                Session home = bank.cluster.connector.openHome()) {
            assertThat(sweep.run(home)).isFalse();
            assertThat(home.strings("SELECT gid FROM pg_prepared_xacts")).contains(gid);
        }
        bank.setReachable("s1", true);
        sweep(bank.cluster);
    }

    /** Returns a cluster with no process left. */
    private static TestCluster abandoned() {
        TestCluster cluster = new TestCluster(SCHEMA, Map.of("accounts", "id"));
        cluster.startInstance().close();
        return cluster;
    }

    /** Returns the prepared transaction's name. */
    private static String leaveInDoubt(TestCluster cluster, String shard, String sql, boolean decided) {
        UUID id = UUID.randomUUID();
        long began = System.currentTimeMillis();
        String gid = "ringshard:%s:%s:%d:%s".formatted(cluster.state().id(), id, began, shard);
        cluster.databases.get(shard).execute("BEGIN; " + sql + "; PREPARE TRANSACTION '" + gid + "'");
        if (decided) {
            cluster.databases
                    .get("home")
                    .execute("SELECT ringshard.decide('%s', %d, '{%s}')".formatted(id, began, shard));
        }
        return gid;
    }

    private static List<String> prepared(TestCluster cluster) {
        return cluster.everywhere("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()");
    }

    private static void sweep(TestCluster cluster) {
        try (Sweep sweep = new Sweep(cluster.connector, Duration.ZERO);
                Session home = cluster.connector.openHome()) {
            await().pollDelay(Duration.ZERO)
                    .until(() -> sweep.run(home) && prepared(cluster).isEmpty());
        }
    }

    private static Migrations lockingAccounts(TestCluster cluster) {
        return new Migrations() {
            @Override
            public Standing standing(String shard, String url) {
                return Standing.CURRENT;
            }

            @Override
            public void run(String shard, String url) {
                cluster.databases.get(shard).execute("ALTER TABLE accounts ADD name text");
            }
        };
    }
}
