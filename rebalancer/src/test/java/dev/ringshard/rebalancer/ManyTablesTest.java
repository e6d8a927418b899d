package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Small tables share the transactions of the copy and of the clean-up. */
class ManyTablesTest {
    private static final List<String> TABLES =
            IntStream.range(0, 60).mapToObj(n -> "t" + n).toList();
    private static final int KEYS = 50;
    private static final String INDEXES =
            "SELECT indexrelid::int8 FROM pg_index WHERE indrelid::regclass::text ~ '^t\\d+$'";

    @Test
    void eachRowArrivesOnceThoughAttemptsEndInsideSharedTransactions() throws Exception {
        Map<String, String> keys = TABLES.stream().collect(Collectors.toMap(table -> table, table -> "k"));
        try (TestCluster cluster =
                new TestCluster(forEach("CREATE TABLE %1$s (k bigint PRIMARY KEY, v text)", ";"), keys)) {
            cluster.databases
                    .get("home")
                    .execute(forEach("INSERT INTO %1$s SELECT k, '%1$s' FROM generate_series(1, " + KEYS + ") k", ";"));
            cluster.startInstance();
            cluster.addShard("s1");
            List<Long> indexes = cluster.on("s1").sql(INDEXES).query(Long.class).list();
            AtomicInteger copying = new AtomicInteger();
            AtomicInteger cleaning = new AtomicInteger();
            cluster.listener = (move, milestone) -> {
                if ((milestone == Milestone.COPYING && copying.incrementAndGet() == 40)
                        || (milestone == Milestone.CLEANING && cleaning.incrementAndGet() == 2)) {
                    throw new CancellationException("This attempt ends here");
                }
            };
            cluster.startRebalancer();

            Job job = cluster.rebalance();

            assertThat(job.error()).isNull();
            assertThat(job.state()).isEqualTo(Job.State.DONE);
            assertThat(copying)
                    .as("tables sent, with those that were rolled back")
                    .hasValueBetween(TABLES.size() + 2, TABLES.size() + 32);
            assertThat(cleaning).as("batches of the clean-up").hasValueBetween(3, TABLES.size() / 2);
            cluster.assertNoCopies();
            assertThat(cluster.everywhere(forEach("SELECT v || ' ' || k FROM %1$s", " UNION ALL ")))
                    .doesNotHaveDuplicates()
                    .hasSize(TABLES.size() * KEYS);
            List<Long> after = cluster.on("s1").sql(INDEXES).query(Long.class).list();
            assertThat(after).hasSameSizeAs(TABLES);
            assertThat(after)
                    .as("indexes that were built again")
                    .filteredOn(index -> !indexes.contains(index))
                    .hasSize(16);
        }
    }

    private static String forEach(String sql, String separator) {
        return TABLES.stream().map(sql::formatted).collect(Collectors.joining(separator));
    }
}
