package dev.ringshard.schema;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A foreign key with a sharded table at one end or both. {@code child} or {@code parent} is null where that end is
 * not sharded.
 */
public record ForeignKey(
        String name,
        String childSql,
        String parentSql,
        @Nullable ShardedTable child,
        @Nullable ShardedTable parent,
        List<String> childColumns,
        List<String> parentColumns) {

    private static final String LIST = """
            WITH sharded AS (SELECT to_regclass(name) AS oid, place::int - 1 AS place FROM unnest(?::text[]) WITH ORDINALITY t(name, place))
            SELECT conname, conrelid::regclass::text, confrelid::regclass::text, c.place, p.place,
                   ARRAY(SELECT attname::text FROM unnest(conkey) WITH ORDINALITY k(attnum, n)
                         JOIN pg_attribute USING (attnum) WHERE attrelid = conrelid ORDER BY n),
                   ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY k(attnum, n)
                         JOIN pg_attribute USING (attnum) WHERE attrelid = confrelid ORDER BY n)
            FROM pg_constraint
            LEFT JOIN sharded c ON c.oid = coalesce(pg_partition_root(conrelid), conrelid)
            LEFT JOIN sharded p ON p.oid = coalesce(pg_partition_root(confrelid), confrelid)
            WHERE contype = 'f' AND conparentid = 0 AND (c.oid IS NOT NULL OR p.oid IS NOT NULL)
            ORDER BY 1
            """;

    public static List<ForeignKey> readAll(Session shard, List<ShardedTable> tables) {
        return shard.list(
                LIST,
                (row, n) -> new ForeignKey(
                        row.getString(1),
                        row.getString(2),
                        row.getString(3),
                        row.getObject(4) == null ? null : tables.get(row.getInt(4)),
                        row.getObject(5) == null ? null : tables.get(row.getInt(5)),
                        List.of((String[]) row.getArray(6).getArray()),
                        List.of((String[]) row.getArray(7).getArray())),
                (Object) tables.stream().map(ShardedTable::sql).toArray(String[]::new));
    }

    /** Returns whether it joins a sharded table to one that is not. */
    boolean crossesKinds() {
        return child == null || parent == null;
    }

    /** Returns whether any row on the shard refers to a row with another shard key. */
    public boolean joinsDifferentKeys(Session shard) {
        if (child == null || parent == null) {
            return false;
        }
        int place = childColumns.indexOf(child.key());
        if (place >= 0 && parentColumns.get(place).equals(parent.key())) {
            return false;
        }
        return shard.isTrue("SELECT count(*) > 0 FROM %s c JOIN %s p ON (%s) = (%s) WHERE c.%s <> p.%s"
                .formatted(
                        childSql,
                        parentSql,
                        columns("c", childColumns),
                        columns("p", parentColumns),
                        Sql.name(child.key()),
                        Sql.name(parent.key())));
    }

    public String splitMessage(String shard) {
        return this + " would be split: on shard " + shard
                + " it joins rows with different shard keys. Give such rows one key, or drop the foreign key.";
    }

    private static String columns(String alias, List<String> names) {
        return names.stream().map(name -> alias + "." + Sql.name(name)).collect(Collectors.joining(", "));
    }

    @Override
    public String toString() {
        return "Foreign key " + name + " from " + childSql + " to " + parentSql;
    }
}
