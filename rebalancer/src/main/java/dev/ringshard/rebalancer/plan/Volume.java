package dev.ringshard.rebalancer.plan;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ring.Ring;
import dev.ringshard.ring.Transfer;
import dev.ringshard.schema.PerTable;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** An amount of sharded data. {@code bytes} is its size on disk, without indexes. */
public record Volume(long rows, long bytes) {

    /** Smaller tables are counted. The rows of larger ones are PostgreSQL's estimate. */
    private static final long COUNTED_BYTES = 32L << 20;

    public static final Volume NONE = new Volume(0, 0);

    /** Returns what a shard holds in those of the tables that it has. */
    public static Volume on(Session shard, List<ShardedTable> tables) {
        return sum(ofEach(shard, tables).values());
    }

    public static Map<ShardedTable, Volume> ofEach(Session shard, List<ShardedTable> tables) {
        PerTable<Volume> estimates = PerTable.read(
                shard,
                PerTable.WITH_FAMILIES + """
                SELECT sum(CASE WHEN reltuples > 0 AND relpages > 0
                                THEN reltuples / relpages * (pg_relation_size(oid) / current_setting('block_size')::int)
                                ELSE pg_stat_get_live_tuples(oid) END)::bigint,
                       sum(pg_table_size(oid)), bool_or(row_security_active(oid)), listed
                FROM family JOIN pg_class USING (oid) WHERE relkind = 'r' GROUP BY listed
                """,
                (row, n) -> {
                    long bytes = row.getLong(2);
                    boolean countable = bytes > 0 && bytes < COUNTED_BYTES && !row.getBoolean(3);
                    return new Volume(countable ? -1 : row.getLong(1), bytes);
                },
                tables);
        Map<ShardedTable, Volume> volumes = new LinkedHashMap<>();
        for (ShardedTable table : tables) {
            Volume estimate = sum(estimates.of(table.sql()));
            long rows = estimate.rows() < 0 ? shard.number("SELECT count(*) FROM " + table.sql()) : estimate.rows();
            volumes.put(table, new Volume(rows, estimate.bytes()));
        }
        return volumes;
    }

    public static Volume sum(Collection<Volume> volumes) {
        return volumes.stream()
                .reduce(NONE, (one, other) -> new Volume(one.rows + other.rows, one.bytes + other.bytes));
    }

    /** Returns the part of a source's volume that a transfer takes, if its rows are spread evenly. */
    public Volume takenBy(Transfer transfer, Ring ring) {
        double part = Math.min(
                1, transfer.ranges().share() / ring.rangesOf(transfer.source()).share());
        return new Volume(Math.round(rows * part), Math.round(bytes * part));
    }
}
