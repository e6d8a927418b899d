package dev.ringshard.schema;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.key.Locator;
import dev.ringshard.key.Relations;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.router.View;
import dev.ringshard.sql.Name;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Home's sharded tables and the views over them, as the search for a statement's key needs them. Immutable. */
public final class ShardedRelations implements Relations {

    private static final String KEY = Table.WITH_FAMILY + Sql.resource(ShardedRelations.class, "key-column.sql");
    private static final String UNIQUES = Table.WITH_FAMILY + Sql.resource(ShardedRelations.class, "local-uniques.sql");
    private static final String LOCATORS = Sql.resource(ShardedRelations.class, "locators.sql");

    private final SchemaMap schema;
    private final KeyFamily family;
    private final Map<Name, Relation> relations = new HashMap<>();

    public ShardedRelations(Session home, SchemaMap schema, KeyFamily family, List<ShardedTable> tables) {
        this.schema = schema;
        this.family = family;
        Map<Integer, Map<String, Locator>> locators = new HashMap<>();
        home.list(
                LOCATORS,
                (row, n) -> {
                    ShardedTable parent = tables.get(row.getInt("parent"));
                    Locator locator = new Locator(
                            parent.sql(),
                            Sql.name(row.getString("unique_column")),
                            row.getString("type"),
                            Sql.name(parent.key()));
                    return locators.computeIfAbsent(row.getInt("place"), place -> new HashMap<>())
                            .computeIfAbsent(row.getString("name"), name -> locator);
                },
                tables.stream().map(ShardedTable::sql).toArray(String[]::new),
                tables.stream().map(ShardedTable::key).toArray(String[]::new));
        for (int i = 0; i < tables.size(); i++) {
            ShardedTable table = tables.get(i);
            Map<String, Locator> own = Map.copyOf(locators.getOrDefault(i, Map.of()));
            List<Unique> uniques = uniquesWithoutKey(home, table);
            home.list(
                            KEY,
                            (row, n) -> new Sharded(
                                    new Name(row.getString(1), row.getString(2)),
                                    table.key(),
                                    row.getInt(3),
                                    row.getString(4),
                                    row.getBoolean(5),
                                    own,
                                    uniques,
                                    row.getBoolean(6)),
                            table.sql(),
                            table.key())
                    .forEach(sharded -> relations.put(sharded.name(), sharded));
        }
        for (Name view : schema.viewsOverShardedTables()) {
            home.strings("SELECT coalesce(pg_get_viewdef(to_regclass(?)), '')", TableCheck.sql(view))
                    .forEach(definition -> relations.put(view, new View(view, definition)));
        }
    }

    static List<Unique> uniquesWithoutKey(Session home, ShardedTable table) {
        return home.list(
                UNIQUES,
                (row, n) -> new Unique(new Name(row.getString(1), row.getString(2)), List.of((String[])
                        row.getArray(3).getArray())),
                table.sql(),
                table.key());
    }

    @Override
    public KeyFamily family() {
        return family;
    }

    @Override
    public @Nullable Relation find(Name name) {
        return schema.resolve(name).map(relations::get).orElse(null);
    }

    @Override
    public boolean hidesShardedTables(String function) {
        Reach reach = schema.reachOfFunction(function);
        return reach.sharded() != null || reach.opaque() != null;
    }
}
