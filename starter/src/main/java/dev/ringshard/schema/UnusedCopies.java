package dev.ringshard.schema;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.sql.Name;
import java.util.List;
import java.util.stream.Stream;

/** Guards the copies of unsharded tables on a shard other than home, so that dynamic SQL cannot read or write them. */
public record UnusedCopies(List<ShardedTable> shardedTables, List<Name> referenceTables) {

    /** Lets a session use the copies, as a migration must. */
    public static final String ALLOW_ACCESS = "SET ringshard.unused_copies = on";

    private static final String STEPS = Sql.resource(UnusedCopies.class, "unused-copies.sql");

    private record Step(String table, String ddl) {}

    /** It takes no lock on a table whose guards are right. */
    public void installGuards(Session shard) {
        findSteps(shard).forEach(step -> shard.politely(() -> shard.execute(step.ddl())));
    }

    /** Returns the tables that {@link #installGuards} would change. */
    public List<String> findWronglyGuardedTables(Session shard) {
        return findSteps(shard).stream().map(Step::table).toList();
    }

    private List<Step> findSteps(Session shard) {
        List<Name> used = Stream.concat(shardedTables.stream().map(ShardedTable::name), referenceTables.stream())
                .toList();
        return shard.shard().equals(Connector.HOME)
                ? List.of()
                : shard.list(STEPS, (row, n) -> new Step(row.getString(1), row.getString(2)), (Object)
                        ReferenceTables.sql(used));
    }
}
