package dev.ringshard.rebalancer.plan;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.TrafficLog;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.Identity;
import dev.ringshard.rebalancer.placement.Load;
import dev.ringshard.rebalancer.placement.Load.Piece;
import dev.ringshard.rebalancer.placement.Measure;
import dev.ringshard.rebalancer.placement.Pinned;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Range;
import dev.ringshard.ring.Ranges;
import dev.ringshard.schema.Table;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Measures how bytes or traffic are spread over the ring. */
public final class Scales {

    private static final String WEIGH = Sql.resource(Scales.class, "weigh.sql");

    /** How many keys a shard's load is told apart into. Any other key has less than a thousandth of it. */
    private static final int KEYS_APART = 1000;

    /** How much of a table is read on each shard, in pages of 8 kB. A larger table is sampled. */
    private static final int PAGES_FOR_A_PLAN = 32_768;

    private static final int PAGES_FOR_A_LIST = 2048;

    /** A row's header and its pointer. */
    private static final int ROW_OVERHEAD = 28;

    private final ClusterState cluster;
    private final Pinned pinned;
    private final boolean namesKeys;

    public Scales(ClusterState cluster, Pinned pinned, boolean namesKeys) {
        this.cluster = cluster;
        this.pinned = pinned;
        this.namesKeys = namesKeys;
    }

    /** Asks all the shards at once. If they hold nothing, every token weighs the same. */
    public Load bytes(Connector connector) {
        Map<String, CompletableFuture<Load>> asked = new TreeMap<>();
        cluster.ring()
                .rangesByShard()
                .forEach((name, owned) -> asked.put(
                        name,
                        CompletableFuture.supplyAsync(
                                () -> {
                                    try (Session shard = connector.open(
                                            name, cluster.shard(name).url())) {
                                        new Identity(cluster.id(), name).require(shard);
                                        shard.limitWaitsTo(Duration.ofMinutes(2));
                                        shard.execute("SET statement_timeout = '2min'");
                                        return weigh(
                                                shard,
                                                Measure.BYTES,
                                                sizes(shard, PAGES_FOR_A_PLAN),
                                                cut(owned),
                                                KEYS_APART);
                                    }
                                },
                                Threads.named("ringshard-scales"))));
        try {
            List<Load> loads =
                    asked.values().stream().map(CompletableFuture::join).toList();
            Load all = new Load(
                    Measure.BYTES,
                    loads.stream().flatMap(load -> load.stretches().stream()).toList(),
                    loads.stream().flatMap(load -> load.keys().stream()).toList());
            return all.total() > 0
                    ? all
                    : Load.even(cluster.ring(), cluster.shards().size());
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    public Load traffic(Session home) {
        List<Range> stretches = cluster.ring().rangesByShard().values().stream()
                .flatMap(owned -> cut(owned).stream())
                .sorted(Comparator.comparingInt(Range::from))
                .toList();
        Load load = weigh(
                home,
                Measure.TRAFFIC,
                TrafficLog.SAMPLES,
                stretches,
                KEYS_APART * cluster.shards().size());
        if (load.total() == 0) {
            throw new SetupException(
                    "No router has reported any traffic in the last five minutes.",
                    "Try again while the application is in use, or go by bytes.");
        }
        return new Load(load.by(), load.stretches(), load.keys(), new TrafficLog(home).variance());
    }

    /** Returns a shard's largest keys, largest first, and the rest of it as one stretch. It reads less than a plan. */
    public Load largest(Session shard, int count) {
        return weigh(shard, Measure.BYTES, sizes(shard, PAGES_FOR_A_LIST), List.of(Range.ALL), count);
    }

    /** Returns the keys with the most traffic, hottest first. */
    public List<Piece> hottest(Session home, int count) {
        return weigh(home, Measure.TRAFFIC, TrafficLog.SAMPLES + " AND key IS NOT NULL", List.of(Range.ALL), count)
                .keys();
    }

    private List<Range> cut(Ranges owned) {
        return Load.cut(owned, cluster.shards().size());
    }

    private Load weigh(Session session, Measure by, String parts, List<Range> stretches, int keysApart) {
        double[] loads = new double[stretches.size()];
        List<Piece> keys = new ArrayList<>();
        session.list(
                "WITH parts AS (" + parts + ")\n" + WEIGH,
                (row, n) -> {
                    Integer token = row.getObject("token", Integer.class);
                    if (token == null) {
                        loads[row.getInt("stretch")] = row.getDouble("load");
                    } else {
                        String key = namesKeys ? row.getString("key") : null;
                        keys.add(new Piece(new Range(token, token), row.getDouble("load"), key));
                    }
                    return true;
                },
                stretches.stream().mapToInt(Range::from).toArray(),
                keysApart,
                pinned.tokens().stream().mapToInt(Integer::intValue).toArray());
        return new Load(
                by,
                IntStream.range(0, loads.length)
                        .mapToObj(i -> new Piece(stretches.get(i), loads[i], null))
                        .toList(),
                keys);
    }

    /** Returns the query for each key's bytes in each table. Copies that a move has made or left do not count. */
    private String sizes(Session shard, int pages) {
        return Table.readAll(shard, cluster).stream()
                .map(table -> sizes(shard, table, pages))
                .collect(Collectors.joining(
                        " UNION ALL ",
                        "SELECT * FROM (",
                        ") sizes WHERE token <@ '" + cluster.ring().rangesOf(shard.shard()) + "'::int4multirange"));
    }

    private String sizes(Session shard, Table table, int pages) {
        long held = shard.number(
                Table.WITH_FAMILY
                        + "SELECT coalesce(sum(pg_relation_size(oid)), 0) / current_setting('block_size')::int FROM family",
                table.sql());
        double part = Math.min(1, (double) pages / (double) Math.max(1, held));
        String key = "t." + table.key().sql();
        // Column by column, since the size of a whole row would fetch its large values. The seed makes a job measure
        // what its dry run did.
        return """
                SELECT %s AS token, left(%s::text, %d) COLLATE "C" AS key, sum(%d::bigint%s) / %s::float8 AS load
                FROM %s t TABLESAMPLE SYSTEM (%s) REPEATABLE (0) GROUP BY %2$s
                """.formatted(
                        cluster.family().tokenSql(key),
                        key,
                        KeyFamily.SHOWN_LENGTH,
                        ROW_OVERHEAD,
                        table.columns().stream()
                                .map(column -> " + coalesce(pg_column_size(t." + column.sql() + "), 0)")
                                .collect(Collectors.joining()),
                        part,
                        table.sql(),
                        100 * part);
    }
}
