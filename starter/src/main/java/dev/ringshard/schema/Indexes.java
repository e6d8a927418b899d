package dev.ringshard.schema;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ownership.Term;
import java.util.List;

/** Drops an empty target's indexes for the bulk load and builds them afterwards, which is over twice as fast. */
public final class Indexes {

    private static final String SUSPENDABLE = Sql.resource(Indexes.class, "suspendable-indexes.sql");

    private record Index(String name, String removal, String definition) {}

    private Indexes() {}

    /** Saves and drops the tables' indexes, if no move has yet brought the shard anything and no one is reading them. */
    public static void suspend(Term term, String target, List<ShardedTable> tables) {
        if (target.equals(Connector.HOME)) {
            return; // Routers read the schema there, and find rows by its unique indexes.
        }
        try {
            saveAndDrop(term, target, tables);
        } catch (ShardException e) {
            // Loading with the indexes is slower, but not as slow as waiting for a pg_dump or a forgotten transaction.
            if (!e.isLockTimeout()) {
                throw e;
            }
        }
    }

    private static void saveAndDrop(Term term, String target, List<ShardedTable> tables) {
        term.use(
                target,
                shard -> shard.transaction("SET LOCAL lock_timeout = '1s'; " + term.fence(), () -> {
                    if (!new Ownership(shard).owned().isEmpty()
                            || shard.isTrue("SELECT true FROM ringshard.copied_table LIMIT 1")) {
                        return;
                    }
                    for (ShardedTable table : tables) {
                        for (Index index : shard.list(
                                SUSPENDABLE,
                                (row, n) -> new Index(row.getString(1), row.getString(2), row.getString(3)),
                                table.sql())) {
                            shard.update(
                                    "INSERT INTO ringshard.suspended_index VALUES (?, ?)",
                                    index.name(),
                                    index.definition());
                            shard.execute(index.removal());
                        }
                    }
                }));
    }

    /** Builds the saved indexes, each in the transaction that forgets it. {@code settings} is SQL that opens each. */
    public static void restore(Term term, String target, String settings) {
        term.use(target, shard -> {
            for (String name : shard.strings("SELECT name FROM ringshard.suspended_index ORDER BY name")) {
                shard.transaction(
                        settings + term.fence(),
                        () -> shard.strings(
                                        "DELETE FROM ringshard.suspended_index WHERE name = ? RETURNING definition",
                                        name)
                                .forEach(shard::execute));
            }
        });
    }
}
