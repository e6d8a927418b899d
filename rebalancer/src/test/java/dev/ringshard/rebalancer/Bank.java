package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.Rebalancer;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.rebalancer.plan.Planner;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ranges;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.LongStream;

/** A hundred accounts on home, one instance, a rebalancer, and a ready shard s1 that the next job gives half the ring. */
final class Bank implements AutoCloseable {

    static final int ACCOUNTS = 100;
    static final String SCHEMA = """
            CREATE TABLE accounts (id bigint PRIMARY KEY, balance bigint NOT NULL);
            CREATE TABLE notes (account_id bigint, day int NOT NULL, body text) PARTITION BY RANGE (day);
            CREATE TABLE early_notes PARTITION OF notes FOR VALUES FROM (0) TO (100);
            CREATE TABLE late_notes PARTITION OF notes DEFAULT;
            CREATE TABLE tickets (id bigserial PRIMARY KEY, account_id bigint NOT NULL, code text,
                                  CONSTRAINT one_code UNIQUE (code) DEFERRABLE);
            CREATE TABLE countries (code text PRIMARY KEY);
            """;

    final TestCluster cluster = new TestCluster(
            SCHEMA, Map.of("accounts", "id", "notes", "account_id", "tickets", "account_id"), "one_code");
    final List<Milestone> passed = new CopyOnWriteArrayList<>();
    final Instance instance;
    final Rebalancer rebalancer;

    /** An account that the next job takes to s1. */
    final long moving;

    /** An account that it leaves on home. */
    final long staying;

    Bank() {
        this(Duration.ofSeconds(10));
    }

    Bank(Duration lease) {
        cluster.databases.get("home").execute("INSERT INTO accounts SELECT generate_series(1, " + ACCOUNTS + "), 0");
        cluster.listener = (move, milestone) -> passed.add(milestone);
        instance = cluster.startInstance(Migrations.NONE, lease);
        cluster.addShard("s1");
        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(30))
                .until(() -> instance.router.view().cluster().shards().values().stream()
                                .filter(Shard::ready)
                                .count()
                        == 2);
        rebalancer = cluster.startRebalancer();
        moving = accountIn(nextRanges());
        staying = accountIn(Ranges.ALL.minus(nextRanges()));
    }

    /** Returns the ranges of the next job's first move. */
    Ranges nextRanges() {
        return Planner.transfers(cluster.state()).getFirst().ranges();
    }

    long accountIn(Ranges ranges) {
        return LongStream.rangeClosed(1, ACCOUNTS)
                .filter(id -> ranges.contains(KeyFamily.INTEGER.token(id)))
                .findFirst()
                .orElseThrow();
    }

    Psql psql(String shard) {
        return cluster.closing(Psql.to(cluster.databases.get(shard)));
    }

    Psql superuser(String database) {
        return cluster.closing(new Psql(Servers.shared().connectAsSuperuser(database)));
    }

    Hold holdAt(Milestone milestone) {
        return new Hold(cluster, milestone);
    }

    Job start() {
        return cluster.jobs.start(null, null);
    }

    static String deposit(long account) {
        return "UPDATE accounts SET balance = balance + 1 WHERE id = " + account;
    }

    /** Returns an account's balance on each shard that has a row for it. */
    List<String> balances(long account) {
        return cluster.everywhere("SELECT balance FROM accounts WHERE id = " + account);
    }

    Job awaitWaitingFor(Job job, String text) {
        Job seen = cluster.awaitJob(
                job, now -> now.hasEnded() || String.valueOf(now.waitingFor()).contains(text));
        assertThat(seen.waitingFor()).as("%s", seen).contains(text);
        return seen;
    }

    /** Waits for the job's end, and asserts its state and that each account is on its owner alone. */
    Job assertEnds(Job job, Job.State state) {
        Job ended = cluster.awaitEnd(job);
        assertThat(ended.state()).as("%s", ended).isEqualTo(state);
        assertThat(cluster.everywhere("SELECT id FROM accounts")).hasSize(ACCOUNTS);
        cluster.assertNoCopies();
        return ended;
    }

    void rebalance() {
        assertEnds(start(), Job.State.DONE);
    }

    /** Cuts a shard's connections and lets no new one in, or lets them in again. */
    void setReachable(String shard, boolean reachable) {
        String database = cluster.databases.get(shard).name();
        Psql admin = superuser("postgres");
        admin.run("ALTER DATABASE " + database + " CONNECTION LIMIT " + (reachable ? -1 : 0));
        if (!reachable) {
            admin.run(
                    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '" + database + "'");
        }
    }

    @Override
    public void close() throws Exception {
        cluster.close();
    }
}
