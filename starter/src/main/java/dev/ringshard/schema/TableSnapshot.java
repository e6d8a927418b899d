package dev.ringshard.schema;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.sql.Name;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The application's tables at one moment of a migration, by oid. */
record TableSnapshot(Map<Long, Entry> entries) {

    private static final String QUERY = Sql.resource(TableSnapshot.class, "migration-relations.sql");

    /** {@code version} changes whenever the column is altered. */
    record KeyColumn(String name, int number, String version) {}

    /**
     * A table, partition or materialized view. The locks and counts are those of the migration's transaction.
     *
     * @param listed the configuration or the catalog names its root table as sharded
     * @param marked its root table has been sharded, under this name or another
     */
    record Entry(
            long id,
            long rootId,
            Name name,
            boolean listed,
            boolean marked,
            @Nullable KeyColumn key,
            long fileNode,
            List<String> locks,
            long scanCount,
            long insertCount,
            long changeCount) {

        boolean isSharded() {
            return listed || marked;
        }
    }

    static TableSnapshot read(Session session, TableSettings settings, List<ShardedTable> catalogTables) {
        List<String> names = new ArrayList<>();
        List<String> keys = new ArrayList<>();
        settings.keys()
                .forEach((table, key) -> settings.candidates(table).forEach(candidate -> {
                    names.add(TableCheck.sql(candidate));
                    keys.add(Name.parse(key).map(Name::name).orElse(""));
                }));
        catalogTables.forEach(table -> {
            names.add(table.sql());
            keys.add(table.key());
        });
        Map<Long, Entry> entries = new LinkedHashMap<>();
        session.list(
                        QUERY,
                        (row, n) -> new Entry(
                                row.getLong("id"),
                                row.getLong("root_id"),
                                new Name(row.getString("nspname"), row.getString("relname")),
                                row.getBoolean("is_listed"),
                                row.getBoolean("is_marked"),
                                row.getString("key_name") == null
                                        ? null
                                        : new KeyColumn(
                                                row.getString("key_name"),
                                                row.getInt("key_number"),
                                                row.getString("key_version")),
                                row.getLong("file_node"),
                                List.of((String[]) row.getArray("locks").getArray()),
                                row.getLong("scan_count"),
                                row.getLong("insert_count"),
                                row.getLong("change_count")),
                        names.toArray(String[]::new),
                        keys.toArray(String[]::new))
                .forEach(entry -> entries.put(entry.id(), entry));
        return new TableSnapshot(entries);
    }

    Stream<Entry> stream() {
        return entries.values().stream();
    }

    Optional<Entry> find(long id) {
        return Optional.ofNullable(entries.get(id));
    }

    /** Returns the sharded tables that have their key column, without their partitions. */
    List<ShardedTable> listShardedTables() {
        return stream()
                .filter(entry -> entry.isSharded() && entry.id() == entry.rootId() && entry.key() != null)
                .map(entry -> new ShardedTable(
                        0,
                        Objects.requireNonNull(entry.name().schema()),
                        entry.name().name(),
                        Objects.requireNonNull(entry.key()).name()))
                .toList();
    }
}
