package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.Rebalancer;
import dev.ringshard.rebalancer.repair.Audit;
import dev.ringshard.rebalancer.repair.Rebuild;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresServer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** A cluster to damage: two hundred accounts on home, a reference table, a running instance and a rebalancer. */
final class Estate implements AutoCloseable {

    static final int ACCOUNTS = 200;
    static final Duration LEASE = Duration.ofSeconds(1);

    static final TableSettings TABLES = new TableSettings(
            Map.of("accounts", "id", "notes", "account_id", "tickets", "account_id"),
            List.of("countries"),
            List.of("one_code", "tickets_pkey"),
            Set.of());

    final TestCluster cluster;
    final Database home;
    final Audit audit;
    final Rebuild rebuild;
    final Instance app;
    Rebalancer rebalancer;
    private final Function<String, PostgresServer> serverOfShard;

    Estate() {
        this(_ -> Servers.shared());
    }

    Estate(Function<String, PostgresServer> serverOfShard) {
        this.serverOfShard = serverOfShard;
        home = serverOfShard.apply("home").createDatabase();
        cluster = new TestCluster(home, Bank.SCHEMA, TABLES);
        audit = new Audit(cluster.connector);
        rebuild = new Rebuild(cluster.connector, LEASE);
        home.execute("INSERT INTO accounts SELECT generate_series(1, " + ACCOUNTS + "), 0");
        app = start();
        rebalancer = cluster.startRebalancer();
    }

    Instance start() {
        return cluster.startInstance(Migrations.NONE, LEASE);
    }

    /** Registers shards, and returns once they are ready. */
    void add(String... shards) {
        for (String shard : shards) {
            Database database = serverOfShard.apply(shard).createDatabase();
            database.execute(Bank.SCHEMA);
            cluster.addShard(shard, database);
        }
        until(() -> cluster.state().shards().values().stream().allMatch(Shard::ready));
    }

    void grow(String... shards) {
        add(shards);
        rebalance();
    }

    void rebalance() {
        Job job = cluster.rebalance();
        assertThat(job.state()).as("%s", job).isEqualTo(Job.State.DONE);
        assertThat(job.moves()).isNotEmpty();
        awaitLease(app);
    }

    void awaitLease(Instance instance) {
        until(() -> instance.router.view().isLeased()
                && instance.router.view().cluster().revision()
                        == cluster.state().revision());
        // A pool that was refused tries again twice a second.
        await().ignoreExceptions().pollDelay(Duration.ZERO).until(() -> balance(instance, instance.keyOn("home")) >= 0);
    }

    List<Shard> given(String... shards) {
        return Stream.of(shards)
                .map(name -> Shard.wanted(
                        name, ShardUrl.parse(cluster.databases.get(name).url(), name), 1))
                .toList();
    }

    long keyOn(String shard) {
        return app.keyOn(shard);
    }

    long balance(Instance instance, long account) {
        return instance.jdbc
                .sql("SELECT balance FROM accounts WHERE id = ?")
                .param(account)
                .query(Long.class)
                .single();
    }

    long ticket(Instance instance, long account) {
        return instance.jdbc
                .sql("INSERT INTO tickets (account_id) VALUES (?) RETURNING id")
                .param(account)
                .query(Long.class)
                .single();
    }

    void assertServesEveryAccount(Instance instance) {
        assertThat(instance.jdbc
                        .sql("SELECT id FROM accounts")
                        .query(Long.class)
                        .list())
                .containsExactlyInAnyOrderElementsOf(
                        LongStream.rangeClosed(1, ACCOUNTS).boxed().toList());
        LongStream.rangeClosed(1, 20).forEach(account -> balance(instance, account));
    }

    void assertClean() {
        assertThat(audit.run()).isEqualTo(new Audit.Report(true, List.of(), List.of()));
    }

    /** Asserts that both the running instance and a new one work, and that the cluster can be rebalanced again. */
    void assertRecovered() {
        awaitLease(app);
        assertServesEveryAccount(app);
        assertClean();
        assertServesEveryAccount(start());
        cluster.shards.put("s1", null, 4.0);
        rebalance();
        assertServesEveryAccount(app);
        cluster.assertNoCopies();
    }

    /** Runs SQL as a superuser, while no one else is connected to the shard. */
    void whileDown(String shard, String sql) {
        String name = cluster.databases.get(shard).name();
        try (Psql admin = new Psql(Servers.shared().connectAsSuperuser("postgres"))) {
            admin.run("ALTER DATABASE " + name + " ALLOW_CONNECTIONS false");
            until(() -> admin.strings(
                            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '" + name + "'")
                    .isEmpty());
            Stream.of(sql.split(";")).forEach(statement -> admin.run(statement.replace("$db", name)));
            admin.run("ALTER DATABASE " + name + " ALLOW_CONNECTIONS true");
        }
    }

    /** Copies a shard's files, which unlike a dump leaves no trace in the rows. */
    void backUpFiles(String shard) {
        whileDown(shard, "CREATE DATABASE $db_backup TEMPLATE $db OWNER " + home.username());
    }

    /** Exchanges a shard's database and its backup. */
    void restoreFiles(String shard) {
        whileDown(
                shard,
                "ALTER DATABASE $db RENAME TO $db_old; ALTER DATABASE $db_backup RENAME TO $db; ALTER DATABASE $db_old RENAME TO $db_backup");
    }

    static void until(Callable<Boolean> condition) {
        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(10))
                .until(condition);
    }

    @Override
    public void close() throws Exception {
        cluster.close();
    }
}
