package dev.ringshard.benchmarks.rebalance;

import dev.ringshard.benchmarks.support.Application;
import dev.ringshard.benchmarks.support.Parallel;
import dev.ringshard.benchmarks.support.Shop;
import dev.ringshard.benchmarks.support.Superuser;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.rebalancer.job.ShardDesk;
import dev.ringshard.rebalancer.plan.Planner;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import dev.ringshard.ring.Transfer;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.simple.JdbcClient;

/** Three loaded shards and an empty fourth, each on a durable server. It is loaded once, and reset from templates. */
final class ShopCluster implements AutoCloseable {

    private static final int SOURCES = 3;
    private static final List<String> NAMES =
            IntStream.rangeClosed(0, SOURCES).mapToObj(Application::shardName).toList();
    private static final String DATABASE = "shop";
    private static final String TEMPLATE = "loaded";

    private final PostgresCluster servers = PostgresCluster.start(SOURCES + 1);
    private final List<Database> shards = servers.servers().stream()
            .map(server -> server.createDatabase(DATABASE))
            .toList();
    private final Shape shape;

    ShopCluster(Shape shape) {
        this.shape = shape;
    }

    void load() {
        Parallel.each(shards, shard -> shard.execute(shape.tables()));
        ClusterState cluster = found();
        Ranges moving = Planner.transfers(cluster).stream()
                .map(Transfer::ranges)
                .reduce(Ranges::plus)
                .orElseThrow();
        Parallel.each(NAMES, name -> shape.load(shard(name), cluster.ring().rangesOf(name), moving));
        // The guards learn of the primary keys.
        startApplication().close();
        copyDatabases(DATABASE, TEMPLATE);
    }

    /** Founds the cluster of three, and registers the fourth. */
    private ClusterState found() {
        try (ConfigurableApplicationContext application = startApplication()) {
            Connector connector = application.getBean(Connector.class);
            String name = NAMES.get(SOURCES);
            new ShardDesk(connector).put(name, shards.get(SOURCES).url(), null);
            while (!Application.state(connector).shard(name).ready()) {
                Optional.ofNullable(Application.state(connector).shard(name).problem())
                        .ifPresent(problem -> {
                            throw new IllegalStateException(problem);
                        });
                Pause.sleep(Duration.ofMillis(50));
            }
            return Application.state(connector);
        }
    }

    /** Brings every shard back to what {@link #load} left, just after a checkpoint. */
    void reset() {
        copyDatabases(TEMPLATE, DATABASE);
    }

    ConfigurableApplicationContext startApplication() {
        return Application.start(shards.subList(0, SOURCES), shape.keyColumns());
    }

    Shape shape() {
        return shape;
    }

    Database shard(String name) {
        return shards.get(NAMES.indexOf(name));
    }

    /** Returns an empty database on the fourth server. */
    Database scratch() {
        return servers.server(SOURCES).createDatabase("scratch");
    }

    void dropScratch() {
        Superuser.execute(servers.server(SOURCES), "DROP DATABASE scratch WITH (FORCE)");
    }

    /** Throws unless the shards hold the loaded rows and those of the acknowledged purchases, each once and on its owner. */
    void audit(Ring ring, long purchases) {
        long[] found = new long[3];
        for (List<Long> counts : Parallel.map(NAMES, name -> count(name, ring.rangesOf(name)))) {
            Arrays.setAll(found, i -> found[i] + counts.get(i));
        }
        long rows = shape.rows() + purchases;
        long[] wanted = {rows, rows, purchases};
        if (!Arrays.equals(found, wanted)) {
            throw new IllegalStateException("The rows, those on their owner and the customers' balance are "
                    + Arrays.toString(found) + ", and should be " + Arrays.toString(wanted));
        }
    }

    private List<Long> count(String name, Ranges owned) {
        String keys = shape.keyColumns().entrySet().stream()
                .map(table -> "SELECT " + table.getValue() + " FROM " + table.getKey())
                .collect(Collectors.joining(" UNION ALL "));
        return JdbcClient.create(shard(name).dataSource())
                .sql(
                        "SELECT count(*), count(*) FILTER (WHERE %s), (SELECT sum(balance) FROM customers) FROM (%s) t(key)"
                                .formatted(Shop.inRanges(owned, "key"), keys))
                .query((row, n) -> List.of(row.getLong(1), row.getLong(2), row.getLong(3)))
                .single();
    }

    private void copyDatabases(String from, String to) {
        Parallel.each(servers.servers(), server -> {
            Superuser.execute(server, "DROP DATABASE IF EXISTS " + to + " WITH (FORCE)");
            server.createDatabase(to, "TEMPLATE " + from + " STRATEGY FILE_COPY");
        });
    }

    @Override
    public void close() {
        servers.close();
    }
}
