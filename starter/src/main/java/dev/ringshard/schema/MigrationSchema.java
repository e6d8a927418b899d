package dev.ringshard.schema;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.fanout.Tables;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.Name;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.function.SingletonSupplier;

/** The schema between two statements of a migration. {@code layouts} is read when it is first needed. */
record MigrationSchema(
        long digest,
        Session session,
        TableSnapshot tables,
        SchemaObjects objects,
        SchemaMap map,
        Supplier<Tables> layouts) {

    /** Returns {@code previous} if the schema has not changed since. {@code cluster} is null at the first start. */
    static MigrationSchema read(
            Session session,
            TableSettings settings,
            @Nullable ClusterState cluster,
            @Nullable MigrationSchema previous) {
        long digest = SchemaMap.digest(session);
        boolean unchanged = previous != null && previous.digest == digest;
        if (previous != null && unchanged && previous.session.equals(session)) {
            return previous;
        }
        TableSnapshot tables = previous != null && unchanged
                ? previous.tables
                : TableSnapshot.read(session, settings, cluster == null ? List.of() : cluster.tables());
        List<ShardedTable> sharded = tables.listShardedTables();
        SchemaObjects objects = previous != null && unchanged
                ? previous.objects
                : new SchemaObjects(session, sharded, settings.referenceNames());
        SchemaMap map = new SchemaMap(objects);
        KeyFamily family = cluster == null ? KeyFamily.INTEGER : cluster.family(); // No token is computed.
        return new MigrationSchema(
                digest,
                session,
                tables,
                objects,
                map,
                SingletonSupplier.of(
                        () -> new TableLayouts(session, map, new ShardedRelations(session, map, family, sharded))));
    }

    /** Returns every table that the SQL reaches, apart from reference tables. */
    List<TableSnapshot.Entry> findReachedTables(Mentions mentions) {
        List<Name> names = map.tablesOf(mentions);
        return tables.stream().filter(table -> names.contains(table.name())).toList();
    }

    boolean isSharded(Name name) {
        return map.resolve(name)
                .filter(resolved -> tables.stream()
                        .anyMatch(table -> table.isSharded() && table.name().equals(resolved)))
                .isPresent();
    }
}
