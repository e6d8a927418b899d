package dev.ringshard.schema;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.Name;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The application's tables, views, sequences and functions on one shard, and which of them are sharded. Immutable. */
final class SchemaObjects {
    private static final String OBJECTS = Sql.resource(SchemaObjects.class, "objects.sql");
    private static final Set<String> TABLE_KINDS = Set.of("r", "p", "f");

    /** A relation, or with a negative id a function. {@code body} is null where it is not SQL or PL/pgSQL. */
    record Item(
            long id,
            Name name,
            String kind,
            boolean visible,
            boolean reference,
            long belongsTo,
            List<Long> uses,
            @Nullable Mentions body) {
        boolean isTable() {
            return TABLE_KINDS.contains(kind);
        }
    }

    private final Map<Long, Item> items = new LinkedHashMap<>();
    private final Map<String, List<Item>> relations = new HashMap<>();
    private final Map<String, List<Item>> functions = new HashMap<>();
    private final Set<Name> sharded;
    private final Set<Name> listed = new HashSet<>();
    private final Set<Long> usedByShardedTables = new HashSet<>();
    private final Set<Long> sequencesOfShardedTables;

    /** {@code references} are tables that count as reference tables though they may not be so yet. */
    SchemaObjects(Session shard, List<ShardedTable> tables, List<Name> references) {
        sharded = tables.stream().map(ShardedTable::name).collect(Collectors.toSet());
        sequencesOfShardedTables = Sequence.findIdsOfShardedTables(shard, tables);
        for (Item item : shard.list(OBJECTS, SchemaObjects::item)) {
            items.put(item.id(), item);
            (item.id() < 0 ? functions : relations)
                    .computeIfAbsent(item.name().name(), name -> new ArrayList<>())
                    .add(item);
        }
        items.values().stream().filter(this::isSharded).forEach(table -> usedByShardedTables.addAll(table.uses()));
        references.forEach(name -> resolve(name).ifPresent(listed::add));
    }

    private static Item item(ResultSet row, int n) throws SQLException {
        String body = row.getString("body");
        return new Item(
                row.getLong("id"),
                new Name(row.getString("schema_name"), row.getString("name")),
                row.getString("kind"),
                row.getBoolean("visible"),
                row.getBoolean("reference"),
                row.getLong("belongs_to"),
                List.of((Long[]) row.getArray("uses").getArray()),
                body == null ? null : Mentions.inBody(body));
    }

    Collection<Item> all() {
        return items.values();
    }

    /** Returns those of the ids that are the application's. */
    Stream<Item> withIds(Collection<Long> ids) {
        return ids.stream().map(items::get).filter(Objects::nonNull);
    }

    /** Returns the relations that a name could mean under some search path. */
    List<Item> named(Name name) {
        List<Item> all = relations.getOrDefault(name.name(), List.of());
        return name.schema() == null
                ? all
                : all.stream().filter(item -> item.name().equals(name)).toList();
    }

    List<Item> overloadsOf(String function) {
        return functions.getOrDefault(function, List.of());
    }

    /** Returns the full name that a name has under the configured search path. */
    Optional<Name> resolve(Name name) {
        List<Item> candidates = named(name);
        return candidates.stream()
                .filter(item -> item.visible() || candidates.size() == 1)
                .map(Item::name)
                .findFirst();
    }

    boolean isReference(Item item) {
        return item.isTable() && (item.reference() || listed.contains(item.name()));
    }

    boolean isSharded(Item item) {
        return sharded.contains(items.getOrDefault(item.belongsTo(), item).name());
    }

    /** Every shard has a block of any sequence but those that serve only an unsharded table. */
    boolean isOnEveryShard(Item sequence) {
        return sequence.belongsTo() == sequence.id() || fillsShardedTable(sequence);
    }

    boolean fillsShardedTable(Item sequence) {
        return sequencesOfShardedTables.contains(sequence.id()) || usedByShardedTables.contains(sequence.id());
    }
}
