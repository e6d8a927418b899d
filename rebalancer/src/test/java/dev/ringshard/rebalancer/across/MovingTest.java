package dev.ringshard.rebalancer.across;

import static java.sql.Connection.TRANSACTION_READ_COMMITTED;
import static java.sql.Connection.TRANSACTION_REPEATABLE_READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.rebalancer.Instance;
import dev.ringshard.rebalancer.TestCluster;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Statements across shards while a job has rows on two shards at once. */
class MovingTest {
    private static final String TOTALS = "SELECT count(*) || ' ' || sum(id) FROM orders";
    private static final String ALL_ORDERS = "1000 500500";

    private final Shop shop = new Shop("s1");
    private final TestCluster cluster = shop.cluster;
    private final JdbcClient jdbc = shop.instance.jdbc;

    @AfterEach
    void stop() throws Exception {
        shop.close();
    }

    @Test
    void atEveryStepOfAMoveStatementsGiveWhatOneDatabaseGives() {
        Set<Milestone> seen = ConcurrentHashMap.newKeySet();
        List<Throwable> failures = new CopyOnWriteArrayList<>();
        RandomSql random = new RandomSql(2);
        cluster.listener = (move, milestone) -> {
            boolean gateClosed = milestone == Milestone.GATE_CLOSED || milestone == Milestone.LAST_DRAINED;
            synchronized (seen) {
                if (seen.add(milestone)) {
                    Stream.of(
                                    AnswersTest.shared(),
                                    Stream.generate(random::next).limit(8),
                                    milestone == Milestone.PUBLISHED ? AnswersTest.pushedDown() : Stream.<Case>empty())
                            .flatMap(Function.identity())
                            .filter(each ->
                                    !gateClosed || !(each.writes() || each.sql().matches(".*(COPY|FOR UPDATE).*")))
                            .map(each -> catchThrowable(() -> shop.assertSame(each, seen.size() % 2 == 0)))
                            .filter(Objects::nonNull)
                            .forEach(failure ->
                                    failures.add(new AssertionError(milestone + ": " + failure.getMessage(), failure)));
                }
            }
        };
        cluster.addShard("s2");

        assertThat(cluster.rebalance().state()).hasToString("DONE");

        assertThat(failures).isEmpty();
        assertThat(seen).containsAll(EnumSet.complementOf(EnumSet.of(Milestone.DRAIN_APPLIED)));
    }

    @Test
    void readersAndWritersCountEachRowOnceThroughSeveralJobs() throws Exception {
        AtomicInteger updates = new AtomicInteger();
        long before =
                jdbc.sql("SELECT sum(total) FROM invoices").query(Long.class).single();
        Runnable totals =
                () -> assertThat(jdbc.sql(TOTALS).query(String.class).single()).isEqualTo(ALL_ORDERS);

        duringJobs(
                totals,
                () -> inTransaction(
                        TRANSACTION_READ_COMMITTED,
                        () -> assertThat(jdbc.sql("SELECT id FROM orders ORDER BY id")
                                        .query(Long.class)
                                        .list())
                                .isEqualTo(
                                        LongStream.rangeClosed(1, 1000).boxed().toList())),
                () -> inTransaction(TRANSACTION_REPEATABLE_READ, totals),
                () -> {
                    assertThat(jdbc.sql("UPDATE invoices SET total = total + 1").update())
                            .isEqualTo(80);
                    updates.incrementAndGet();
                });

        assertThat(jdbc.sql("SELECT sum(total) FROM invoices").query(Long.class).single())
                .isEqualTo(before + 80L * updates.get());
    }

    @Test
    void pollersOnEachShardTakeEachRowOnceThroughSeveralJobs() throws Exception {
        AtomicInteger written = new AtomicInteger(1000);
        List<Long> taken = Collections.synchronizedList(new ArrayList<>());
        Runnable selecting = () -> shop.instance.shards.runOnEach(shard -> inTransaction(
                TRANSACTION_READ_COMMITTED,
                () -> jdbc.sql("SELECT customer_id, id FROM orders ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED")
                        .query()
                        .listOfRows()
                        .forEach(row -> {
                            assertThat(jdbc.sql("DELETE FROM orders WHERE customer_id = :customer_id AND id = :id")
                                            .params(row)
                                            .update())
                                    .isOne();
                            taken.add((Long) row.get("id"));
                        })));
        Runnable deleting = () -> shop.instance.shards.runOnEach(shard -> taken.addAll(jdbc.sql(
                        "DELETE FROM orders WHERE id IN (SELECT id FROM orders ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED) RETURNING id")
                .query(Long.class)
                .list()));

        duringJobs(selecting, deleting, () -> {
            int id = written.incrementAndGet();
            jdbc.sql("INSERT INTO orders (customer_id, id, status, qty, amount) VALUES (?, ?, 'new', 1, 1)")
                    .params(id % 97, id)
                    .update();
        });
        while (jdbc.sql("SELECT EXISTS (SELECT FROM orders)")
                .query(Boolean.class)
                .single()) {
            shop.instance.shards.runOnEach(shard -> taken.addAll(jdbc.sql("DELETE FROM orders RETURNING id")
                    .query(Long.class)
                    .list()));
        }

        assertThat(taken.stream().sorted())
                .isEqualTo(LongStream.rangeClosed(1, written.get()).boxed().toList());
    }

    @Test
    void eachTurnKeepsItsRowsThoughTheyMoveDuringIt() {
        cluster.addShard("s2");
        Map<String, List<Long>> counts = shop.instance.shards.callOnEach(shard -> {
            long before =
                    jdbc.sql("SELECT count(*) FROM orders").query(Long.class).single();
            cluster.rebalance();
            return List.of(
                    before,
                    jdbc.sql("SELECT count(*) FROM orders").query(Long.class).single());
        });

        assertThat(counts)
                .containsOnlyKeys("home", "s1")
                .allSatisfy((shard, count) -> assertThat(count.get(1)).isEqualTo(count.getFirst()));
        assertThat(counts.values().stream().mapToLong(count -> count.getFirst()).sum())
                .isEqualTo(1000);
    }

    @Test
    void noCopyIsMadeWhileAnUnfilteredStatementCouldMeetIt() throws SQLException {
        cluster.shards.put("s1", null, 3.0);
        try (Connection connection = shop.instance.dataSource.getConnection()) {
            connection.setAutoCommit(false);
            connection.createStatement().executeQuery("SELECT FROM customers WHERE false FOR SHARE");
            Job job = cluster.jobs.start(null, null);

            assertThat(cluster.awaitJob(job, each -> each.waitingFor() != null || each.rowsCopied() > 0)
                            .waitingFor())
                    .contains("statements across shards");
            assertThat(cluster.everywhere("SELECT id FROM orders")).hasSize(1000);
            connection.commit();
            assertThat(cluster.awaitEnd(job).state()).hasToString("DONE");
        }
    }

    @Test
    void aSnapshotFromBeforeAJobReadsEachRowOnceAndCannotWrite() throws SQLException {
        cluster.addShard("s2");
        try (Connection connection = shop.instance.dataSource.getConnection()) {
            connection.setTransactionIsolation(TRANSACTION_REPEATABLE_READ);
            connection.setAutoCommit(false);
            JdbcClient old = JdbcClient.create(new SingleConnectionDataSource(connection, true));
            assertThat(old.sql(TOTALS).query(String.class).single()).isEqualTo(ALL_ORDERS);

            cluster.rebalance();
            await().until(() -> !shop.instance.router.view().cluster().copying());

            assertThat(old.sql(TOTALS).query(String.class).single()).isEqualTo(ALL_ORDERS);
            assertThatThrownBy(() -> connection.createStatement().executeUpdate("DELETE FROM orders WHERE qty = 10"))
                    .isInstanceOfSatisfying(
                            SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("40001"));
        }
    }

    @Test
    void aRouterThatCannotRenewItsLeaseFollowsTheShards() throws SQLException {
        cluster.shards.put("s1", null, 3.0);
        Instance cutOff = cluster.startInstance(Migrations.NONE, Duration.ofSeconds(1));
        try (Connection home = cluster.databases.get("home").connect()) {
            home.setAutoCommit(false);
            home.createStatement()
                    .execute("SELECT FROM ringshard.lease WHERE expires_at < now() + interval '2 seconds' FOR UPDATE");
            await().until(() -> !cutOff.router.view().isLeased());

            cluster.rebalance();

            assertThat(cutOff.router.view().cluster().ring().version())
                    .isLessThan(cluster.state().ring().version());
            assertThat(cutOff.jdbc.sql(TOTALS).query(String.class).single()).isEqualTo(ALL_ORDERS);
            assertThat(cutOff.jdbc
                            .sql("UPDATE orders SET qty = 0 WHERE customer_id IN (1, 2, 3, 4, 5, 6, 7, 8, 9)")
                            .update())
                    .isEqualTo(jdbc.sql("SELECT count(*) FROM orders WHERE customer_id < 10")
                            .query(Integer.class)
                            .single());
        }
    }

    /** Repeats each piece of work on a thread of its own, while a shard joins, one grows and one is emptied. */
    private void duringJobs(Runnable... work) throws Exception {
        AtomicBoolean running = new AtomicBoolean(true);
        ExecutorService threads = Executors.newCachedThreadPool();
        List<Future<?>> workers = new ArrayList<>();
        for (Runnable each : work) {
            workers.add(threads.submit(() -> {
                do {
                    each.run();
                    Pause.sleep(Duration.ofMillis(5));
                } while (running.get());
            }));
        }
        try {
            for (Runnable change : List.<Runnable>of(
                    () -> cluster.addShard("s2"),
                    () -> cluster.shards.put("s1", null, 3.0),
                    () -> cluster.shards.put("home", null, 0.0))) {
                change.run();
                assertThat(cluster.rebalance().state()).hasToString("DONE");
            }
        } finally {
            running.set(false);
            threads.shutdown();
        }
        for (Future<?> worker : workers) {
            worker.get();
        }
        cluster.assertNoCopies();
    }

    private void inTransaction(int isolation, Runnable work) {
        TransactionTemplate transaction = new TransactionTemplate(new JdbcTransactionManager(shop.instance.dataSource));
        transaction.setIsolationLevel(isolation);
        transaction.executeWithoutResult(status -> work.run());
    }
}
