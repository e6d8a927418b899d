package dev.ringshard.schema;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.sql.Name;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Finds the reference tables. One is known by its trigger, so it stays one under a new name, and whatever one instance's
 * configuration leaves out.
 */
public final class ReferenceTables {

    private static final String FAULTS = Sql.resource(ReferenceTables.class, "reference-faults.sql");

    private ReferenceTables() {}

    /** Returns the tables that are reference tables on a shard now. */
    public static List<Name> on(Session shard) {
        return on(shard, List.of());
    }

    /** Returns those, and the configured ones that exist there. */
    static List<Name> on(Session shard, List<Name> configured) {
        return shard.list("""
                SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                WHERE c.oid IN (SELECT tgrelid FROM pg_trigger WHERE tgname = 'ringshard_reference'
                                UNION SELECT to_regclass(name) FROM unnest(?::text[]) name)
                ORDER BY 1, 2
                """, (row, n) -> new Name(row.getString(1), row.getString(2)), (Object) sql(configured));
    }

    /** Returns whether a table's triggers on the shard are not those of a reference table. */
    public static boolean lacksSetup(Session shard, Name table) {
        // The function also offers to release each reference table that it is not given.
        return shard.isTrue(
                "SELECT EXISTS (SELECT ringshard.reference_setup(?) EXCEPT SELECT ringshard.reference_setup('{}'))",
                (Object) sql(List.of(table)));
    }

    /** Returns the quoted names. */
    public static String[] sql(List<Name> tables) {
        return tables.stream().map(TableCheck::sql).toArray(String[]::new);
    }

    /** Returns what the reference tables must be, or throws one {@link SetupException} with all that is wrong. */
    public static List<Name> check(Session home, TableSettings settings, List<ShardedTable> sharded) {
        List<SetupException> faults = new ArrayList<>();
        for (String text : settings.references()) {
            if (Name.parse(text).flatMap(name -> TableCheck.find(home, name)).isEmpty()) {
                faults.add(missing(home, text));
            }
        }
        List<Name> tables = on(home, settings.referenceNames());
        Set<Name> shardedNames = sharded.stream().map(ShardedTable::name).collect(Collectors.toSet());
        for (Name table : tables) {
            if (shardedNames.contains(table)) {
                faults.add(new SetupException(
                        "Table " + table + " is both sharded and a reference table.",
                        "List it in only one of ringshard.tables and ringshard.reference-tables. A table that has been"
                                + " one stays so: to change that, copy its rows into a new table."));
            } else {
                faults.addAll(home.list(
                        FAULTS,
                        (row, n) -> new SetupException(
                                "Reference table " + table + " " + row.getString(1) + ".", row.getString(2)),
                        TableCheck.sql(table),
                        sql(tables),
                        sql(List.copyOf(shardedNames))));
            }
        }
        if (faults.isEmpty() && !tables.isEmpty()) {
            new Crossings(home, sharded, tables)
                    .ofReferenceTables()
                    .forEach(crossing -> faults.add(new SetupException(
                            crossing, "Do that work in the application, in a statement of its own.")));
        }
        SetupException.throwAll(faults);
        return tables;
    }

    private static SetupException missing(Session home, String text) {
        String last =
                text.substring(text.lastIndexOf('.') + 1).replace("\"", "").strip();
        List<Name> similar = home.list("""
                SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                WHERE relkind = 'r' AND translate(lower(relname), '_-', '') = translate(lower(?), '_-', '') ORDER BY 1, 2
                """, (row, n) -> new Name(row.getString(1), row.getString(2)), last);
        return new SetupException(
                "ringshard.reference-tables names table '" + text + "', which does not exist on home.",
                (similar.isEmpty()
                                ? "Create it in a migration, or spell"
                                : "Did you mean " + similar.getFirst() + "? Spell")
                        + " it as in SQL: names fold to lower case unless they are in double quotes.");
    }
}
