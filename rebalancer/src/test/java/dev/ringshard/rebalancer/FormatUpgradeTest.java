package dev.ringshard.rebalancer;

import static dev.ringshard.rebalancer.Estate.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Lanes;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ownership.Identity;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.repair.Audit;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Opens what commit bbb1677 stored: catalog format 1 and shard format 3. The files in {@code released/} are
 * {@code pg_dump --inserts} of an {@link Estate} of that commit, and must never be regenerated. Its job 2 adds s2. The
 * move from home has passed its point of no return and is not published. The move from s1 is copied, and since then
 * each of the 94 accounts on s1 has been given a balance of 1. The catalog has one decision to commit.
 */
class FormatUpgradeTest {
    private static final String COMMITTED_TRANSACTION = "00000000-0000-0000-0000-000000000001";
    private static final String UNDECIDED_TRANSACTION = "00000000-0000-0000-0000-000000000002";

    @AutoClose
    private static final PostgresCluster SERVERS =
            PostgresCluster.builder().servers(1).start();

    @AutoClose
    private final TestCluster cluster = new TestCluster(Servers.shared().createDatabase(), "SELECT", Estate.TABLES);

    @BeforeEach
    void restoreReleasedCluster() throws IOException {
        cluster.databases.put("s1", Servers.shared().createDatabase());
        cluster.databases.put("s2", SERVERS.server(0).createDatabase());
        for (String shard : cluster.databases.keySet()) {
            try (InputStream dump =
                    new GZIPInputStream(getClass().getResourceAsStream("released/" + shard + ".sql.gz"))) {
                String sql = new String(dump.readAllBytes(), UTF_8);
                for (String name : cluster.databases.keySet()) {
                    sql = sql.replace(
                            "${" + name + "}", cluster.databases.get(name).url());
                }
                cluster.databases.get(shard).execute(sql);
            }
        }
        cluster.databases.get("s1").execute(Sql.resource(getClass(), "released/fingerprint.sql"));
        cluster.databases.get("home").execute("""
                SELECT ringshard.confirm_restore();
                DELETE FROM ringshard.lease;
                UPDATE ringshard.leader SET expires_at = '-infinity'
                """);
    }

    @Test
    void instancesUpgradeItTogetherWithAShardDownAndFinishItsJobAndTransactions() {
        List<Long> keys = cluster.on("s1")
                .sql("SELECT id FROM accounts ORDER BY id LIMIT 2")
                .query(Long.class)
                .list();
        prepareDeposit(COMMITTED_TRANSACTION, keys.getFirst());
        prepareDeposit(UNDECIDED_TRANSACTION, keys.getLast());
        SERVERS.server(0).kill();

        List<Instance> instances = Lanes.map(
                List.of(1, 2, 3),
                _ -> new Instance(
                        cluster.connector,
                        Migrations.NONE,
                        Estate.TABLES,
                        List.of(Shard.wanted("home", cluster.connector.homeUrl(), 1)),
                        Estate.LEASE));
        instances.forEach(cluster::closing);

        assertThat(isOutdated("home") || isOutdated("s1")).isFalse();
        SERVERS.server(0).restart();
        until(() -> !isOutdated("s2"));
        cluster.startRebalancer();
        assertThat(cluster.awaitEnd(cluster.jobs.find(2).orElseThrow()).state()).isEqualTo(Job.State.DONE);

        Instance instance = instances.getFirst();
        assertThat(instance.jdbc
                        .sql("SELECT count(*) || ' ' || sum(balance) FROM accounts")
                        .query(String.class)
                        .single())
                .isEqualTo("200 95");
        assertThat(instance.jdbc
                        .sql("SELECT id FROM accounts WHERE balance = 2")
                        .query(Long.class)
                        .list())
                .containsExactly(keys.getFirst());
        instance.jdbc
                .sql("INSERT INTO tickets (account_id) SELECT id FROM accounts")
                .update();
        assertThat(instance.jdbc.sql("SELECT id FROM tickets").query(Long.class).list())
                .hasSize(220)
                .doesNotHaveDuplicates();
        instance.jdbc.sql("INSERT INTO countries VALUES ('de')").update();
        assertThat(cluster.everywhere("SELECT string_agg(code, ' ' ORDER BY code) FROM countries"))
                .containsOnly("de fr");
        cluster.assertNoCopies();
        cluster.startInstance(); // Checks the shard that was down.
        assertThat(new Audit(cluster.connector).run().findings()).isEmpty();
        // This is how the released code decides whether it can use a database.
        assertThat(cluster.everywhere("SELECT max(version::int) FROM ringshard.shard_history WHERE success"))
                .containsOnly("3");
    }

    @Test
    void theRebalancerServiceUpgradesItAloneAndAFormatThatRequiresANewerReleaseIsRefused() {
        cluster.startRebalancer();
        until(() -> !isOutdated("home"));
        assertThat(cluster.awaitEnd(cluster.jobs.find(2).orElseThrow()).state()).isEqualTo(Job.State.DONE);
        assertThat(isOutdated("s1") || isOutdated("s2")).isFalse();

        // The released code's claim of the lead.
        assertThatThrownBy(
                        () -> cluster.databases
                                .get("home")
                                .execute(
                                        "UPDATE ringshard.leader SET epoch = epoch + 1, holder = gen_random_uuid(), expires_at = now()"))
                .hasStackTraceContaining("too old to lead a job");

        Database s1 = cluster.databases.get("s1");
        s1.execute("""
                INSERT INTO ringshard.shard_history (installed_rank, description, type, script, installed_by, execution_time, success)
                VALUES (900, '', 'SQL', 'V900__compatible.sql', '', 0, true)
                """);
        assertThat(cluster.startInstance()
                        .jdbc
                        .sql("SELECT count(*) FROM accounts")
                        .query(Long.class)
                        .single())
                .isEqualTo(200);

        s1.execute("UPDATE ringshard.shard_history SET version = '900' WHERE installed_rank = 900");
        assertThatThrownBy(cluster::startInstance)
                .hasMessageContainingAll("Shard s1 holds Ringshard's format 900", "Upgrade Ringshard");
    }

    /** A dump cannot hold a prepared transaction. The name is in the released format. */
    private void prepareDeposit(String transaction, long account) {
        cluster.databases
                .get("s1")
                .execute("BEGIN; %s; PREPARE TRANSACTION 'ringshard:%s:%s:1799400000000:s1'"
                        .formatted(Bank.deposit(account), cluster.state().id(), transaction));
    }

    private boolean isOutdated(String shard) {
        try (Session session =
                cluster.connector.open(shard, cluster.databases.get(shard).url())) {
            return Identity.FORMAT.isOutdatedOn(session) || Catalog.FORMAT.isOutdatedOn(session);
        }
    }
}
