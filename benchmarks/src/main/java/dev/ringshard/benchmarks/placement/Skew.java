package dev.ringshard.benchmarks.placement;

import static java.util.Objects.requireNonNull;

import dev.ringshard.SetupException;
import dev.ringshard.benchmarks.support.Application;
import dev.ringshard.benchmarks.support.Jobs;
import dev.ringshard.benchmarks.support.Options;
import dev.ringshard.benchmarks.support.Shop;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.placement.Algorithm;
import dev.ringshard.rebalancer.placement.Measure;
import dev.ringshard.rebalancer.placement.Request;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ring;
import dev.ringshard.spring.RingshardProperties;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.math3.distribution.ZipfDistribution;
import org.apache.commons.math3.random.Well19937c;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;

/** Runs bounded-load on real shards whose keys follow Zipf's law, and checks the result with measurements of its own. */
public final class Skew {

    private static final int CUSTOMERS = 10_000;
    private static final int STATEMENTS = 100_000;

    private final int shards;
    private final int orders;

    public Skew(Options options) {
        shards = options.number("shards", 6);
        orders = options.number("orders", 300_000);
        options.requireNoOthers();
    }

    public void run() {
        // A router reports once a lease, so seconds of traffic now give about as many samples as five minutes would.
        System.setProperty("ringshard.lease", "1s");
        System.out.println(
                "| by | Zipf's exponent | heaviest key | fullest before | fullest after | load moved | the least possible | ring moved |");
        System.out.println("|---|---|---|---|---|---|---|---|");
        try (PostgresCluster servers = PostgresCluster.builder()
                .servers(1)
                .durable(false)
                .setting("max_connections", "200")
                .start()) {
            for (double exponent : List.of(1.0, 1.2)) {
                List<Database> databases = Stream.generate(servers.server(0)::createDatabase)
                        .limit(shards)
                        .toList();
                databases.forEach(shard -> shard.execute(Shop.TABLES + "; ALTER TABLE customers ADD PRIMARY KEY (id)"));
                try (ConfigurableApplicationContext application = Application.start(databases)) {
                    run(application, databases, exponent);
                }
            }
        }
    }

    private void run(ConfigurableApplicationContext application, List<Database> databases, double exponent) {
        Connector connector = application.getBean(Connector.class);
        double total = IntStream.rangeClosed(1, CUSTOMERS)
                .mapToDouble(rank -> Math.pow(rank, -exponent))
                .sum();
        databases.forEach(shard -> shard.execute("""
                INSERT INTO orders SELECT key, n, 1, now(), '%s'
                FROM generate_series(1, %d) key, generate_series(1, round(%s * key ^ -%s::float8)::int) n
                WHERE ringshard.settled(hashint8(key))
                """.formatted(Shop.NOTE, CUSTOMERS, orders / total, exponent)));
        Map<Long, Double> bytes = new HashMap<>();
        databases.forEach(shard -> new JdbcTemplate(shard.dataSource())
                .queryForList(
                        "SELECT customer_id AS key, sum(pg_column_size(orders))::float8 AS size FROM orders GROUP BY 1")
                .forEach(row ->
                        bytes.put((Long) requireNonNull(row.get("key")), (Double) requireNonNull(row.get("size")))));
        bound(connector, Measure.BYTES, exponent, bytes);

        // The busiest customers are other ones than the largest.
        Map<Long, Double> statements = new HashMap<>();
        JdbcTemplate jdbc = application.getBean(JdbcTemplate.class);
        ZipfDistribution ranks = new ZipfDistribution(new Well19937c(1), CUSTOMERS, exponent);
        for (int i = 0; i < STATEMENTS; i++) {
            long customer = CUSTOMERS + 1L - ranks.sample();
            jdbc.queryForList("SELECT name FROM customers WHERE id = ?", customer);
            statements.merge(customer, 1.0, Double::sum);
        }
        Pause.sleep(application.getBean(RingshardProperties.class).lease().plusSeconds(1)); // Until the last report.
        bound(connector, Measure.TRAFFIC, exponent, statements);
    }

    private void bound(Connector connector, Measure by, double exponent, Map<Long, Double> loads) {
        double total = loads.values().stream().mapToDouble(Double::doubleValue).sum();
        Ring before = Application.state(connector).ring();
        Collection<Double> shares = shares(before, loads, total);
        System.out.printf(
                Locale.ROOT,
                "| %s | %.1f | %.1f%% | %.3f | ",
                by,
                exponent,
                100 * Collections.max(loads.values()) / total,
                shards * Collections.max(shares));
        try {
            Job job = Jobs.run(connector, new Request(Algorithm.BOUNDED_LOAD, null, 0.05, by, null));
            Ring after = Application.state(connector).ring();
            System.out.printf(
                    Locale.ROOT,
                    "%.3f | %.1f%% | %.1f%% | %.1f%% |%n",
                    shards * Collections.max(shares(after, loads, total)),
                    100
                            / total
                            * loads.entrySet().stream()
                                    .filter(key -> !owner(before, key.getKey()).equals(owner(after, key.getKey())))
                                    .mapToDouble(Map.Entry::getValue)
                                    .sum(),
                    100
                            * shares.stream()
                                    .mapToDouble(share -> Math.max(0, share - 1.05 / shards))
                                    .sum(),
                    100 * job.moves().stream().mapToDouble(Job.MoveView::share).sum());
        } catch (SetupException e) {
            System.out.println(e.problem() + " | | | |");
        }
    }

    private static Collection<Double> shares(Ring ring, Map<Long, Double> loads, double total) {
        Map<String, Double> shares = new HashMap<>();
        loads.forEach((key, load) -> shares.merge(owner(ring, key), load / total, Double::sum));
        return shares.values();
    }

    private static String owner(Ring ring, long key) {
        return ring.ownerOf(KeyFamily.INTEGER.token(key));
    }
}
