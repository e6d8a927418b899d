package dev.ringshard.rebalancer.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.Moves;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.Counters;
import dev.ringshard.rebalancer.Instance;
import dev.ringshard.rebalancer.TestCluster;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.KeyDesk;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.rebalancer.plan.Choices;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Takes real shards from one placement to the next, with one key pinned. In each job, every row is written and read
 * across shards: while it is copied, when one shard has given it up, and when the next has it.
 */
final class Walk implements AutoCloseable {
    private static final int ROWS = 500;
    private static final Set<Milestone> STOPS = EnumSet.of(Milestone.VERIFIED, Milestone.GONE, Milestone.PUBLISHED);

    final TestCluster cluster = new TestCluster(
            Counters.SCHEMA + "CREATE TABLE tallies (id bigint PRIMARY KEY, n int NOT NULL)",
            Map.of("counters", "id", "entries", "counter_id", "tallies", "id"));
    final Instance instance;

    private final Set<Milestone> stopsLeft = EnumSet.noneOf(Milestone.class);
    private final List<Throwable> failures = new ArrayList<>();
    private final String slots;
    private int updates;

    /** The shards are home, s1 and so on. */
    Walk(int shards) {
        cluster.databases
                .get("home")
                .execute(Counters.ROWS + "; INSERT INTO tallies SELECT generate_series(1, " + ROWS + "), 0");
        instance = cluster.startInstance();
        cluster.startRebalancer();
        for (int i = 1; i < shards; i++) {
            cluster.addShard("s" + i);
        }
        // The table is uneven, so that the placements which keep what is even have work to do after it.
        slots = "0-999=s" + (shards - 1) + ", 1000-2999=home, 3000-16383=s1";
        cluster.awaitEnd(new KeyDesk(cluster.connector).pin("42", "s1", null));
        cluster.listener = (move, milestone) -> stopAt(milestone);
    }

    Job to(Algorithm algorithm) {
        synchronized (this) {
            stopsLeft.addAll(STOPS);
        }
        Request request = new Request(algorithm, null, null, null, algorithm == Algorithm.SLOTS ? slots : null);
        Job job = awaitEnd(cluster.jobs.start(request, null));

        assertThat(job.error()).isNull();
        assertThat(job.state()).isEqualTo(Job.State.DONE);
        synchronized (this) {
            assertThat(failures).as("on the way to %s", algorithm).isEmpty();
            assertThat(stopsLeft).isEqualTo(job.moves().isEmpty() ? STOPS : Set.of());
            assertThat(cluster.everywhere("SELECT n FROM tallies"))
                    .as("the rows after %s", algorithm)
                    .hasSize(ROWS)
                    .containsOnly(String.valueOf(updates));
        }
        assertThat(instance.shards.shardOf(42)).isEqualTo("s1");
        try (Session home = cluster.connector.openHome()) {
            assertThat(new Choices(home).remembered().algorithm()).isEqualTo(algorithm);
        }
        return job;
    }

    /** Each look at the job itself would connect and read thousands of ranges, which takes a core from it. */
    private Job awaitEnd(Job job) {
        try (Session home = cluster.connector.openHome()) {
            await().atMost(Duration.ofSeconds(60))
                    .pollInterval(Duration.ofMillis(20))
                    .until(() -> new Moves(home).runningJob().isEmpty());
        }
        return cluster.jobs.find(job.id()).orElseThrow();
    }

    private synchronized void stopAt(Milestone milestone) {
        Throwable failure = stopsLeft.remove(milestone) ? catchThrowable(this::writeAndRead) : null;
        if (failure != null) {
            failures.add(new AssertionError("At " + milestone + ": " + failure, failure));
        }
    }

    private void writeAndRead() {
        // The read comes first, since after GONE it is the one that finds ranges which no shard has opened.
        assertThat(total("")).isEqualTo(ROWS + " " + ROWS * updates);
        assertThat(instance.jdbc.sql("UPDATE tallies SET n = n + 1").update()).isEqualTo(ROWS);
        updates++;
        assertThat(total(" WHERE id IN (40, 41, 42, 43, 44)")).isEqualTo("5 " + 5 * updates);
        assertThat(instance
                        .shards
                        .callOnEach(shard -> instance.jdbc
                                .sql("SELECT id FROM tallies WHERE n = " + updates)
                                .query(Long.class)
                                .list())
                        .values()
                        .stream()
                        .flatMap(List::stream))
                .hasSize(ROWS)
                .doesNotHaveDuplicates();
    }

    private String total(String where) {
        return instance.jdbc
                .sql("SELECT count(*) || ' ' || sum(n) FROM tallies" + where)
                .query(String.class)
                .single();
    }

    @Override
    public void close() throws Exception {
        cluster.close();
    }
}
