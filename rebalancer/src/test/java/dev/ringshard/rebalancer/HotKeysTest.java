package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.within;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.TrafficLog;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.KeyDesk;
import dev.ringshard.rebalancer.placement.Algorithm;
import dev.ringshard.rebalancer.placement.Measure;
import dev.ringshard.rebalancer.placement.Request;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ranges;
import java.sql.Connection;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class HotKeysTest {

    private static final int TENANTS = 500;

    @AutoClose
    private final TestCluster cluster = new TestCluster(
            Counters.SCHEMA + "CREATE TABLE files (tenant bigint NOT NULL, body text)",
            Map.of("counters", "id", "entries", "counter_id", "files", "tenant"));

    private final KeyDesk keys = new KeyDesk(cluster.connector);

    @Test
    void aKeyMovesAloneUnderTrafficAndStaysUntilItIsReleased() throws Exception {
        cluster.databases.get("home").execute(Counters.ROWS);
        Instance instance = cluster.startInstance();
        Counters traffic = cluster.closing(new Counters(Connection.TRANSACTION_NONE, instance));
        cluster.addShard("s1");
        Job cancelled = keys.pin("41", "s1", null);
        cluster.jobs.cancel(cancelled.id());
        cluster.startRebalancer();
        assertThat(cluster.awaitEnd(cancelled).state()).isEqualTo(Job.State.CANCELLED);
        assertThat(keys.pinned()).isEmpty();

        done(keys.pin("+42", "s1", null));
        assertThat(cluster.on("s1")
                        .sql("SELECT id FROM counters")
                        .query(Long.class)
                        .list())
                .containsExactly(42L);
        cluster.addShard("own");
        cluster.shards.put("own", null, 0.0);
        done(keys.pin("42", "own", null));
        done(cluster.jobs.start(Request.of(Algorithm.JUMP), null));
        assertThat(keys.pinned()).containsExactly(new KeyDesk.PinnedKey("42", 1509752520, 13951, "own", true));
        assertThat(cluster.on("own")
                        .sql("SELECT id FROM counters")
                        .query(Long.class)
                        .list())
                .containsExactly(42L);

        cluster.shards.remove("own");
        assertThatThrownBy(cluster::rebalance).hasMessageContaining("Shard own is leaving, and keys are pinned to it");
        assertThatThrownBy(() -> keys.pin("43", "own", null)).hasMessageContaining("is leaving");
        assertThat(keys.release("42")).isTrue();
        assertThat(done(cluster.jobs.start(null, null))).satisfies(job -> {
            assertThat(job.placement()).isEqualTo("jump");
            assertThat(job.moves()).extracting(Job.MoveView::from).containsExactly("own");
        });
        assertThat(cluster.state().shards()).containsOnlyKeys("home", "s1");
        traffic.verify(cluster);
    }

    @Test
    void zipfSizesAndZipfTrafficAreBoundedOrTheKeyInTheWayIsNamed() {
        addFiles("generate_series(1, %d) tenant, generate_series(1, 3000 / tenant)".formatted(TENANTS));
        List<Instance> instances = Stream.generate(() -> cluster.startInstance(Migrations.NONE, Duration.ofSeconds(1)))
                .limit(2)
                .toList();
        cluster.startRebalancer();
        List.of("s1", "s2", "s3").forEach(cluster::addShard);
        cluster.rebalance();
        assertThat(keys.largest().keys().subList(0, 3))
                .extracting(KeyDesk.LargeKey::key)
                .containsExactly("1", "2", "3");
        assertThat(fullest(this::bytesOn)).isGreaterThan(1.05);

        done(cluster.jobs.start(bounded(Measure.BYTES), null));
        assertThat(fullest(this::bytesOn)).isLessThanOrEqualTo(1.05);

        assertThatThrownBy(() -> cluster.jobs.start(bounded(Measure.TRAFFIC), null))
                .hasMessageContaining("No router has reported");
        // The smallest tenants are the busiest, and each instance sees half of every tenant's statements.
        Map<Integer, Integer> statements = new HashMap<>();
        IntStream.rangeClosed(1, 300).forEach(rank -> statements.put(TENANTS + 1 - rank, 2 * (300 / rank)));
        statements.forEach((tenant, count) -> instances.forEach(instance -> read(instance, tenant, count / 2)));
        await().untilAsserted(() -> assertThat(keys.hottest().stream().limit(2))
                .extracting(KeyDesk.HotKey::key, KeyDesk.HotKey::statements)
                .containsExactly(tuple("500", 600L), tuple("499", 300L)));
        awaitStatements(statements);
        assertThat(keys.hottest().getFirst().share()).isCloseTo(0.17, within(0.01));
        Function<String, Double> trafficOn = shard -> {
            Ranges owned = cluster.state().ring().rangesOf(shard);
            return statements.entrySet().stream()
                    .filter(tenant -> owned.contains(KeyFamily.INTEGER.token(tenant.getKey())))
                    .mapToDouble(Map.Entry::getValue)
                    .sum();
        };
        assertThat(fullest(trafficOn)).isGreaterThan(1.05);

        done(cluster.jobs.start(bounded(Measure.TRAFFIC), null));
        assertThat(fullest(trafficOn)).isLessThanOrEqualTo(1.05);
        cluster.assertNoCopies();

        read(instances.getFirst(), 7, 1500);

        instances
                .get(1)
                .jdbc
                .sql("SELECT FROM counters WHERE id IN (7, 8)")
                .query()
                .listOfRows();
        statements.putAll(Map.of(7, 1501, 8, 1));
        awaitStatements(statements);
        assertThatThrownBy(() -> cluster.jobs.namingKeys(true).start(null, null))
                .hasMessageContainingAll("more than 26.3% of the traffic", "key '7'");
        assertThatThrownBy(() -> cluster.jobs.start(null, null))
                .hasMessageContaining("a key in slot")
                .hasMessageNotContaining("'7'");
        instances
                .getFirst()
                .shards
                .run(
                        9,
                        () -> instances
                                .getFirst()
                                .jdbc
                                .sql("INSERT INTO files SELECT 9, repeat('x', 1000) FROM generate_series(1, 2000)")
                                .update());
        assertThatThrownBy(() -> cluster.jobs.namingKeys(true).start(bounded(Measure.BYTES), null))
                .hasMessageContainingAll("more than 26.3% of the bytes", "key '9'");
    }

    private void addFiles(String tenants) {
        cluster.databases.get("home").execute("INSERT INTO files SELECT tenant, repeat('x', 100) FROM " + tenants);
    }

    /** The key is in scope for some statements, and only in the SQL of the others. */
    private static void read(Instance instance, int tenant, int times) {
        Runnable read = () -> instance.jdbc
                .sql("SELECT FROM counters WHERE id = ?")
                .param(tenant)
                .query()
                .listOfRows();
        for (int i = 0; i < times; i++) {
            if (i % 2 == 0) {
                read.run();
            } else {
                instance.shards.run(tenant, read);
            }
        }
    }

    private void awaitStatements(Map<Integer, Integer> statements) {
        try (Session home = cluster.connector.openHome()) {
            long sent =
                    statements.values().stream().mapToLong(Integer::longValue).sum();
            await().until(() -> new TrafficLog(home).total(), total -> total == sent);
        }
    }

    private double bytesOn(String shard) {
        return cluster.on(shard)
                .sql("SELECT sum(pg_column_size(files)) FROM files")
                .query(Double.class)
                .single();
    }

    private double fullest(Function<String, Double> load) {
        List<Double> loads = cluster.databases.keySet().stream().map(load).toList();
        return Collections.max(loads)
                / loads.stream().mapToDouble(Double::doubleValue).average().orElseThrow();
    }

    private static Request bounded(Measure by) {
        return new Request(Algorithm.BOUNDED_LOAD, null, 0.05, by, null);
    }

    private Job done(Job started) {
        Job job = cluster.awaitEnd(started);
        assertThat(job.error()).isNull();
        assertThat(job.state()).isEqualTo(Job.State.DONE);
        return job;
    }
}
