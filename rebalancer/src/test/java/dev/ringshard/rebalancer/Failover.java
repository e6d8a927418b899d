package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresServer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Kills one end of a move at a milestone and promotes its synchronous standby, while transactions write on both ends. */
final class Failover {

    private static final String SCHEMA =
            "CREATE TABLE entries (account bigint, transfer bigint, PRIMARY KEY (account, transfer))";
    private static final int ACCOUNTS = 100;
    private static final int SEEDS = 1000;

    private final Set<Long> acknowledged = ConcurrentHashMap.newKeySet();
    private final AtomicLong transfers = new AtomicLong();
    private volatile boolean stopped;

    private Failover() {}

    /** {@code victim} is home, which is the source and holds the catalog, or s1, the target. Returns the new primary. */
    static PostgresServer run(PostgresServer primary, String victim, Milestone at) throws Exception {
        Database doomed = primary.createDatabase();
        PostgresServer standby = primary.startSynchronousStandby();
        // The standby comes first, where a driver that took any server would find it.
        Database both =
                new Database(doomed.name(), standby.urlWith(doomed, primary), doomed.username(), doomed.password());
        doomed.execute(SCHEMA);
        Database other = Servers.shared().createDatabase();
        other.execute(SCHEMA);
        boolean home = victim.equals("home");
        (home ? doomed : other)
                .execute("INSERT INTO entries SELECT g % " + ACCOUNTS + ", -(g / 2) - 1 FROM generate_series(0, "
                        + (2 * SEEDS - 1) + ") g");
        try (TestCluster cluster =
                new TestCluster(home ? both : other, "", new TableSettings(Map.of("entries", "account"), List.of()))) {
            Instance instance = cluster.startInstance(Migrations.NONE, Duration.ofSeconds(2));
            cluster.addShard("s1", home ? other : both);
            new Failover().underLoad(cluster, instance, at, () -> {
                primary.kill();
                standby.promote();
            });
        }
        return standby;
    }

    private void underLoad(TestCluster cluster, Instance instance, Milestone at, Runnable failOver) {
        List<CompletableFuture<Void>> writers = Stream.generate(
                        () -> CompletableFuture.runAsync(() -> write(instance), Threads.named("writer")))
                .limit(3)
                .toList();
        try {
            Hold hold = new Hold(cluster, at);
            cluster.startRebalancer();
            awaitMoreWrites();
            Job job = cluster.jobs.start(null, null);
            hold.arrival();
            failOver.run();
            hold.release();
            Job ended = await().atMost(Duration.ofSeconds(60))
                    .ignoreExceptions()
                    .until(() -> cluster.jobs.find(job.id()).orElseThrow(), Job::hasEnded);
            assertThat(ended.state()).as(ended.error()).isEqualTo(Job.State.DONE);
            awaitMoreWrites();
        } finally {
            stopped = true;
            writers.forEach(CompletableFuture::join);
        }
        await().atMost(Duration.ofSeconds(30))
                .until(() -> cluster.everywhere("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()")
                        .isEmpty());
        await().until(() -> instance.router.view().isLeased());
        Map<Long, Long> rows = cluster.everywhere("SELECT transfer FROM entries").stream()
                .collect(Collectors.groupingBy(Long::valueOf, Collectors.counting()));
        assertThat(Set.copyOf(rows.values())).as("rows of a transfer").containsExactly(2L);
        assertThat(rows.keySet().containsAll(acknowledged))
                .as("every acknowledged transfer is there")
                .isTrue();
        assertThat(rows.keySet().stream().filter(transfer -> transfer < 0)).hasSize(SEEDS);
        assertThat(cluster.on("s1")
                        .sql("SELECT count(*) FROM entries")
                        .query(Long.class)
                        .single())
                .isPositive();
        cluster.assertNoCopies();
    }

    private void write(Instance instance) {
        while (!stopped) {
            long transfer = transfers.incrementAndGet();
            try {
                new TransactionTemplate(new JdbcTransactionManager(instance.dataSource))
                        .executeWithoutResult(status -> {
                            for (long account : List.of(transfer % ACCOUNTS, (transfer + 1) % ACCOUNTS)) {
                                instance.jdbc
                                        .sql("INSERT INTO entries (account, transfer) VALUES (?, ?)")
                                        .params(account, transfer)
                                        .update();
                            }
                        });
                acknowledged.add(transfer);
            } catch (RuntimeException e) {
                Pause.sleep(Duration.ofMillis(20)); // Its outcome is unknown, and either will do.
            }
        }
    }

    private void awaitMoreWrites() {
        int wanted = acknowledged.size() + ACCOUNTS;
        await().atMost(Duration.ofSeconds(30)).until(() -> acknowledged.size() >= wanted);
    }
}
