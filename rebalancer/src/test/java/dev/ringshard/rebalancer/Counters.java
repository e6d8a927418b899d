package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.springframework.jdbc.core.simple.JdbcClient;

/**
 * Traffic that notices any lost, doubled or stale write. Each thread owns some counters: it reads one, adds to it and
 * records an entry, through whichever instance comes next, and knows what the counter must hold.
 */
public final class Counters implements AutoCloseable {

    public static final int KEYS = 400;
    public static final Map<String, String> TABLES = Map.of("counters", "id", "entries", "counter_id");
    public static final String SCHEMA = """
            CREATE TABLE counters (id bigint PRIMARY KEY, value bigint NOT NULL);
            CREATE TABLE entries (id bigserial PRIMARY KEY, counter_id bigint NOT NULL REFERENCES counters, value bigint NOT NULL);
            CREATE INDEX ON entries (counter_id);
            """;
    public static final String ROWS = "INSERT INTO counters SELECT g, 0 FROM generate_series(0, " + (KEYS - 1) + ") g";

    private static final int THREADS = 4;

    private final List<Instance> instances;
    private final int isolation;
    private final AtomicLongArray acknowledged = new AtomicLongArray(KEYS);
    private final AtomicLong writes = new AtomicLong();
    private final List<Throwable> faults = new CopyOnWriteArrayList<>();
    private final List<Thread> threads = new ArrayList<>();
    private volatile boolean stopped;
    private volatile Duration rest = Duration.ZERO;

    /** With {@code TRANSACTION_NONE}, every statement commits by itself. */
    public Counters(int isolation, Instance... instances) {
        this.instances = List.of(instances);
        this.isolation = isolation;
        for (int i = 0; i < THREADS; i++) {
            int first = i;
            threads.add(new Thread(() -> work(first)));
        }
        threads.forEach(Thread::start);
        awaitMoreWrites();
    }

    /** Has each thread rest after each write from now on, which leaves the cores to other work. */
    public void restFor(Duration rest) {
        this.rest = rest;
        threads.forEach(LockSupport::unpark);
    }

    public void awaitMoreWrites() {
        long wanted = writes.get() + 100;
        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(20))
                .until(() -> writes.get() >= wanted || !faults.isEmpty());
    }

    private void work(int first) {
        Random random = new Random(first);
        while (!stopped && faults.isEmpty()) {
            int key = first + THREADS * random.nextInt(KEYS / THREADS);
            Instance instance = instances.get(random.nextInt(instances.size()));
            try {
                Supplier<Long> step = () -> increment(instance.jdbc, key);
                acknowledged.set(
                        key,
                        isolation == Connection.TRANSACTION_NONE
                                ? instance.shards.call(key, step)
                                : instance.inTransaction(key, isolation, step));
                writes.incrementAndGet();
                LockSupport.parkNanos(rest.toNanos());
            } catch (RuntimeException | AssertionError e) {
                faults.add(e);
            }
        }
    }

    private long increment(JdbcClient jdbc, int key) {
        long value = acknowledged.get(key);
        assertThat(jdbc.sql("SELECT value FROM counters WHERE id = ?")
                        .param(key)
                        .query(Long.class)
                        .list())
                .containsExactly(value);
        assertThat(jdbc.sql("UPDATE counters SET value = value + 1 WHERE id = ?")
                        .param(key)
                        .update())
                .isOne();
        jdbc.sql("INSERT INTO entries (counter_id, value) VALUES (?, ?)")
                .params(key, value + 1)
                .update();
        return value + 1;
    }

    /** Stops, and asserts that no call failed and that the shards hold each acknowledged write once. */
    public void verify(TestCluster cluster) throws InterruptedException {
        awaitMoreWrites();
        close();
        assertThat(faults).isEmpty();
        assertThat(
                        cluster.everywhere(
                                "SELECT concat_ws(' ', id, value, (SELECT count(*) FROM entries WHERE counter_id = c.id)) FROM counters c"))
                .containsExactlyInAnyOrderElementsOf(IntStream.range(0, KEYS)
                        .mapToObj(key -> key + " " + acknowledged.get(key) + " " + acknowledged.get(key))
                        .toList());
        assertThat(cluster.everywhere("SELECT id FROM entries")).doesNotHaveDuplicates();
        cluster.assertNoCopies();
    }

    @Override
    public void close() throws InterruptedException {
        stopped = true;
        for (Thread thread : threads) {
            thread.join();
        }
    }
}
