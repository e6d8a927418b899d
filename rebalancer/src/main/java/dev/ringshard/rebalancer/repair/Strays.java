package dev.ringshard.rebalancer.repair;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ranges;
import dev.ringshard.schema.Table;
import java.util.List;

/** A table's rows that do not belong on a shard: those of other ranges, and those without a key. */
record Strays(long foreign, long keyless) {

    /** Scans the table once. One that is missing has none. */
    static Strays in(Session shard, ShardedTable sharded, KeyFamily family, Ranges allowed) {
        if (!shard.isTrue("SELECT to_regclass(?) IS NOT NULL", sharded.sql())) {
            return new Strays(0, 0);
        }
        String foreign = new Table(sharded, family, List.of()).within("t", Ranges.ALL.minus(allowed));
        return shard.first(
                        "SELECT count(*) FILTER (WHERE %s), count(*) - count(t.%s) FROM %s t"
                                .formatted(foreign, Sql.name(sharded.key()), sharded.sql()),
                        (row, n) -> new Strays(row.getLong(1), row.getLong(2)))
                .orElseThrow();
    }
}
