package dev.ringshard.schema;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.sql.Name;

/** The reasons for which a migration is refused, each with its remedy. */
final class MigrationRefusals {

    private MigrationRefusals() {}

    static StatementRefusedException seeds(Name table) {
        return create("""
                seed sharded table %s. Insert those rows from the application, each under its key (Shards.run in an \
                ApplicationRunner). A migration may fill a sharded table only by INSERT ... SELECT from a sharded table, \
                keeping each row's key.""".formatted(table));
    }

    static StatementRefusedException mixes(Name sharded, Name other) {
        return create("""
                move data between sharded table %s and %s, whose rows are on home alone. Do that from the application, or \
                write the values into the migration.""".formatted(sharded, other));
    }

    /** {@code reason} completes the sentence "The statement ...". */
    static StatementRefusedException crossesKeys(Name table, String reason) {
        return create("""
                use a statement on sharded table %s that %s. Join and group on the shard key, or do that work from the \
                application. If the result is right when each shard uses only its own rows, as in a batch loop, start the \
                migration with: SET %s = on.""".formatted(table, reason, MigrationFlowCheck.SHARD_LOCAL_SETTING));
    }

    static StatementRefusedException usesLargeObjects(Name sharded) {
        return create("""
                use large objects, which are on home, together with sharded table %s. Add a column in the migration, and \
                fill it from the application.""".formatted(sharded));
    }

    static StatementRefusedException leavesShardedRows(Name table) {
        return create("""
                leave rows of sharded tables in %s, which is not sharded and so is read on home alone. List it in \
                ringshard.tables under this name, or drop it in the same migration.""".formatted(table));
    }

    static StatementRefusedException changesKey(Name table) {
        return create("""
                compute new values for the shard key of table %s, or replace its key column: the rows would stay on their \
                old shards. Use ALTER COLUMN ... TYPE without an expression, and give a renamed column in ringshard.tables. \
                For other keys, copy the rows into a new table from the application.""".formatted(table));
    }

    static StatementRefusedException resetsSequence(String sequence) {
        return create("""
                set or restart %s: each shard has its own block of values, and a reset would generate duplicates. Remove \
                the setval, RESTART or RESTART IDENTITY, or keep the column's existing sequence. For a sequence that an \
                unsharded table owns, give the name as a literal.""".formatted(sequence));
    }

    static StatementRefusedException usesUnsplitSequence(Name sequence) {
        return create("""
                fill a sharded table from sequence %s, which would give the same values on every shard. Use a permanent \
                sequence that no unsharded table owns, and create it in an earlier statement.""".formatted(sequence));
    }

    static StatementRefusedException usesSessionValue() {
        return create("""
                store currval or lastval in a sharded table, because each shard has its own value. Select the id from a \
                reference table, or write it into the migration.""");
    }

    static StatementRefusedException changesBounds(String sequence) {
        return create("""
                change the START of sequence %s or narrow its bounds, because they hold each shard to its own block. \
                Remove that clause.""".formatted(sequence));
    }

    static StatementRefusedException fillsFromNewSequence(String sequence) {
        return create("""
                fill a sharded table from sequence %s in the statement that creates it, or under another table name: it \
                would give the same values on every shard. Create the sequence first, and then add the column with \
                DEFAULT nextval(...).""".formatted(sequence));
    }

    private static StatementRefusedException create(String problem) {
        return new StatementRefusedException("Ringshard: a migration runs on every shard, so it cannot " + problem);
    }
}
