package dev.ringshard.schema;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.sql.Name;
import java.util.ArrayList;
import java.util.List;

/** Finds what works in a cluster of one, and would break once rows are on other shards. */
public final class SpreadCheck {

    private SpreadCheck() {}

    /** Returns each problem in the schema, with its cure. It reads no rows. */
    public static List<SetupException> problems(Session home, List<ShardedTable> tables) {
        return problems(home, tables, ReferenceTables.on(home));
    }

    /** The same, for a deployment that is about to make these the reference tables. */
    public static List<SetupException> problems(Session home, List<ShardedTable> tables, List<Name> references) {
        List<String> whole = home.strings(
                "SELECT name::regclass::text FROM unnest(?::text[]) name", (Object) ReferenceTables.sql(references));
        List<SetupException> problems = new ArrayList<>();
        for (ForeignKey key : ForeignKey.readAll(home, tables)) {
            if (key.crossesKinds() && !whole.contains(key.parentSql())) {
                problems.add(new SetupException(
                        key + " would be split: only one of the two tables is sharded.",
                        "Shard both by the same key, or drop the foreign key."
                                + (key.parent() == null
                                        ? " If " + key.parentSql()
                                                + " is small and seldom written, list it in ringshard.reference-tables."
                                        : "")));
            }
        }
        new Crossings(home, tables, references)
                .ofShardedTables()
                .forEach(
                        crossing -> problems.add(
                                new SetupException(
                                        crossing,
                                        "Use only tables that are sharded by the same key, and read reference tables, in plain SQL or PL/pgSQL, or do that work in the application.")));
        return problems;
    }
}
