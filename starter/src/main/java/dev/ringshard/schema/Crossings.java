package dev.ringshard.schema;

import static java.util.Objects.requireNonNull;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.schema.SchemaObjects.Item;
import dev.ringshard.sql.Name;
import java.util.ArrayList;
import java.util.List;

/** Finds the triggers, rules, policies and defaults that reach rows which their table's shard may not have. */
final class Crossings {
    private final SchemaMap schema;
    private final SchemaObjects objects;

    Crossings(Session home, List<ShardedTable> tables, List<Name> references) {
        this.objects = new SchemaObjects(home, tables, references);
        this.schema = new SchemaMap(objects);
    }

    /** Returns a sentence for each table that crosses between sharded and unsharded tables. */
    List<String> ofShardedTables() {
        List<String> crossings = new ArrayList<>();
        for (Item table : objects.all()) {
            if (table.isTable()) {
                Reach reach = schema.reachOfWhatItUses(table);
                Name other = objects.isSharded(table) ? reach.unsharded() : reach.sharded();
                if (reach.opaque() != null && objects.isSharded(table)) {
                    crossings.add(
                            "A trigger, rule, policy or default of sharded table %s uses %s, which may reach unsharded tables."
                                    .formatted(table.name(), reach.opaque()));
                }
                if (reach.usesLargeObjects() && objects.isSharded(table)) {
                    crossings.add(
                            "A trigger, rule, policy or default of sharded table %s uses large objects, which are on home alone."
                                    .formatted(table.name()));
                } else if (other != null) {
                    crossings.add(
                            "A trigger, rule, policy or default of table %s uses table %s, and only one of the two is sharded."
                                    .formatted(table.name(), other));
                }
            }
        }
        return crossings;
    }

    /** Returns a sentence for each table that would have a reference table written, or filled, from one shard alone. */
    List<String> ofReferenceTables() {
        List<String> crossings = new ArrayList<>();
        for (Item table : objects.all()) {
            if (objects.isReference(table) || (table.isTable() && objects.isSharded(table))) {
                Reach reach = schema.reachOfWhatItUses(table);
                if (objects.isReference(table) && reach.sharded() != null) {
                    crossings.add(
                            "A trigger, policy or default of reference table %s uses sharded table %s, and would see only home's rows."
                                    .formatted(table.name(), reach.sharded()));
                } else if (objects.isSharded(table) && reach.writesReference()) {
                    crossings.add(
                            "A trigger, rule or default of sharded table %s writes reference table %s, and would reach only one shard."
                                    .formatted(
                                            table.name(),
                                            requireNonNull(reach.reference()).table()));
                }
            }
        }
        return crossings;
    }
}
