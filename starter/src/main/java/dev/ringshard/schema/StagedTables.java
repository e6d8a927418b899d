package dev.ringshard.schema;

import dev.ringshard.fanout.LocalityCheck.FilledColumn;
import dev.ringshard.fanout.Tables;
import dev.ringshard.jdbc.Session;
import dev.ringshard.key.Locator;
import dev.ringshard.key.Relations;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.sql.DataFlow;
import dev.ringshard.sql.Name;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The schema for the analysis of a migration's statement. A table that the migration has filled from sharded tables counts
 * as sharded, and so does a name that is computed at run time.
 *
 * @param staged the columns of those tables, by unqualified name
 */
record StagedTables(Session session, Tables base, Map<String, List<FilledColumn>> staged) implements Tables, Relations {

    @Override
    public Relations sharded() {
        return this;
    }

    @Override
    public KeyFamily family() {
        return base.sharded().family();
    }

    @Override
    public @Nullable Relation find(Name name) {
        Relation relation = base.sharded().find(name);
        List<FilledColumn> columns = name.name().contains(DataFlow.PLACEHOLDER) ? List.of() : staged.get(name.name());
        if (relation != null || columns == null) {
            return relation;
        }
        String key = "";
        Map<String, Locator> locators = new HashMap<>();
        for (FilledColumn column : columns) {
            key = key.isEmpty() && column.isKey() ? column.name() : key;
            if (column.locator() != null) {
                locators.put(column.name(), column.locator());
            }
        }
        return new Sharded(name, key, 0, null, false, locators, List.of(), false);
    }

    /** The bodies of functions are checked by themselves. */
    @Override
    public boolean hidesShardedTables(String function) {
        return false;
    }

    /** The use of unsharded tables is checked separately. */
    @Override
    public Location locate(Name relation) {
        return find(relation) == null ? Location.EVERYWHERE : Location.SHARDS;
    }

    @Override
    public List<Member> columnsOf(Name relation) {
        List<Member> columns = base.columnsOf(relation);
        if (!columns.isEmpty()) {
            return columns;
        }
        // It is temporary, or an earlier statement of the same DO block creates it.
        List<String> names = session.strings(
                "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                TableCheck.sql(relation));
        if (names.isEmpty()) {
            names = staged.getOrDefault(relation.name(), List.of()).stream()
                    .map(FilledColumn::name)
                    .toList();
        }
        return names.stream().map(name -> new Member(name, false, false, false)).toList();
    }

    @Override
    public Set<Trait> traitsOf(String function) {
        return base.traitsOf(function).contains(Trait.AGGREGATE) ? EnumSet.of(Trait.AGGREGATE) : Set.of();
    }
}
