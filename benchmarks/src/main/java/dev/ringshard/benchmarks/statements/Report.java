package dev.ringshard.benchmarks.statements;

import dev.ringshard.benchmarks.race.Connections;
import dev.ringshard.benchmarks.race.Contenders;
import dev.ringshard.benchmarks.race.Race;
import dev.ringshard.benchmarks.race.Spread;
import dev.ringshard.benchmarks.support.Options;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** A query over all keys, and the fan-out that one would write for it by hand, merged in Java. */
enum Report {
    TOP_20("SELECT id, created_at, total FROM orders ORDER BY created_at DESC LIMIT 20") {
        @Override
        List<Row> combine(Stream<Row> rows) {
            return rows.sorted(Comparator.comparingLong(Row::second).reversed())
                    .limit(20)
                    .toList();
        }
    },
    /** The divisor shares no factor with the number of shards, or routing by modulo would leave each fewer groups. */
    GROUP_BY(
            "SELECT total % 9 AS digit, count(*), sum(total) FROM orders WHERE created_at < ? GROUP BY digit ORDER BY digit") {
        @Override
        List<Row> combine(Stream<Row> rows) {
            return List.copyOf(rows.collect(Collectors.toMap(
                            Row::first,
                            row -> row,
                            (one, other) ->
                                    new Row(one.first(), one.second() + other.second(), one.third() + other.third()),
                            TreeMap::new))
                    .values());
        }
    };

    private static final Instant FIRST_ORDER = Instant.parse("2020-01-01T00:00:00Z");

    record Row(long first, long second, long third) {}

    private final String sql;

    Report(String sql) {
        this.sql = sql;
    }

    abstract List<Row> combine(Stream<Row> rows);

    /** {@code orders} is how many rows are grouped. */
    Race race(Contenders contenders, @Nullable DataSource peer, int orders) {
        DataSource routing = contenders.bean(DataSource.class);
        List<Row> answer = byHand(Spread.IN_TURN, contenders.pools(), orders);
        if (!on(routing, orders).equals(answer)
                || (peer != null && !on(peer, orders).equals(answer))) {
            throw new IllegalStateException("The contenders disagree on " + this);
        }
        return new Race(
                Options.label(this) + (orders == 0 ? "" : ", " + orders + " rows"),
                Spread.forms(spread -> byHand(spread, contenders.pools(), orders)),
                List.of(() -> on(routing, orders)),
                peer == null ? null : () -> on(peer, orders));
    }

    private List<Row> byHand(Spread spread, List<? extends DataSource> shards, int orders) {
        return combine(spread.map(shards, shard -> on(shard, orders)).stream().flatMap(List::stream));
    }

    private List<Row> on(DataSource source, int orders) {
        List<Row> rows = new ArrayList<>();
        Connections.use(source, connection -> {
            try (PreparedStatement statement = connection.prepareStatement(sql)) {
                if (this == GROUP_BY) {
                    statement.setObject(1, FIRST_ORDER.plusSeconds(orders).atOffset(ZoneOffset.UTC));
                }
                for (ResultSet row = statement.executeQuery(); row.next(); ) {
                    rows.add(new Row(
                            row.getLong(1),
                            this == TOP_20 ? row.getTimestamp(2).toInstant().getEpochSecond() : row.getLong(2),
                            row.getLong(3)));
                }
            }
        });
        return rows;
    }
}
