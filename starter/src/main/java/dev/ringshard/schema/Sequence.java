package dev.ringshard.schema;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A sequence that is split into blocks, as it is on one shard.
 *
 * @param lastValue null if nextval has not been called since it was created or restarted
 * @param columnMax the largest value that fits all columns that it fills
 * @param preferredMax the largest value that also fits the foreign keys to those columns. If no column is known, it is
 *     the largest {@code integer}
 * @param owner the sharded table whose serial or identity column it fills, if any
 * @param shardedColumns the columns of sharded tables that it fills, each as {@code <table oid>.<attnum>}
 * @param fileNode changes with every ALTER SEQUENCE that sets a parameter or restarts it
 */
public record Sequence(
        long id,
        String name,
        long step,
        long min,
        long max,
        long start,
        @Nullable Long lastValue,
        long typeMax,
        long columnMax,
        long preferredMax,
        @Nullable String owner,
        List<String> shardedColumns,
        long fileNode) {

    /** The start of a query about the columns that sequences fill. Its first parameter lists the sharded tables. */
    public static final String WITH_COLUMNS = Sql.resource(Sequence.class, "sequence-columns.sql");

    private static final String LIST = WITH_COLUMNS + Sql.resource(Sequence.class, "sequences.sql");

    public static List<Sequence> readAll(Session shard, List<ShardedTable> tables) {
        return readAll(shard, quoteNames(tables), List.of());
    }

    /** {@code alreadySplit} names sequences that have blocks, which an unsharded table may have come to own since. */
    static List<Sequence> readAll(Session shard, String[] shardedTables, Collection<String> alreadySplit) {
        return shard.list(
                LIST,
                (row, n) -> new Sequence(
                        row.getLong("id"),
                        row.getString("name"),
                        row.getLong("step"),
                        row.getLong("min"),
                        row.getLong("max"),
                        row.getLong("start"),
                        row.getObject("last_value", Long.class),
                        row.getLong("type_max"),
                        row.getLong("column_max"),
                        row.getLong("preferred_max"),
                        row.getString("owner"),
                        List.of((String[]) row.getArray("sharded_columns").getArray()),
                        row.getLong("file_node")),
                shardedTables,
                alreadySplit.toArray(String[]::new));
    }

    /** Returns the oids of the sequences that are known to fill a column of a sharded table. */
    static Set<Long> findIdsOfShardedTables(Session shard, List<ShardedTable> tables) {
        return tables.isEmpty()
                ? Set.of()
                : Set.copyOf(shard.list(
                        WITH_COLUMNS + "SELECT sequence::int8 FROM sequence_column WHERE is_sharded",
                        (row, n) -> row.getLong(1),
                        (Object) quoteNames(tables)));
    }

    static String[] quoteNames(List<ShardedTable> tables) {
        return tables.stream().map(ShardedTable::sql).toArray(String[]::new);
    }

    /** Returns the last value that nextval gave, or the first that it will give. */
    long readPosition(Session shard) {
        return shard.number("SELECT last_value FROM " + name);
    }
}
