package dev.ringshard.cluster;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.Identity;
import dev.ringshard.schema.Shape;
import java.util.ArrayList;
import java.util.List;

/** Decides whether a database may become a shard. It changes nothing. */
public final class Admission {

    private static final int OLDEST_MAJOR = 15;

    private Admission() {}

    /** Refuses a server or role that Ringshard cannot work with. */
    public static void requireUsable(Session shard) {
        if (shard.number("SELECT current_setting('server_version_num')::int / 10000") < OLDEST_MAJOR) {
            throw new SetupException(
                    "Shard " + shard.shard() + " runs a PostgreSQL older than " + OLDEST_MAJOR + ".", "Upgrade it.");
        }
        if (shard.isTrue("SELECT current_user = 'ringshard' AND current_setting('search_path') LIKE '%$user%'")) {
            throw new SetupException(
                    "The role is named ringshard, so its search path would put the application's tables in Ringshard's own schema.",
                    "Use another role, or run: ALTER ROLE ringshard SET search_path = public.");
        }
        if (shard.isTrue(
                "SELECT to_regnamespace('ringshard') IS NULL AND NOT has_database_privilege(current_database(), 'CREATE')")) {
            throw new SetupException(
                    "The role lacks the privilege to create schema ringshard on shard " + shard.shard() + ".",
                    shard.strings(
                                    "SELECT format('Run there: ALTER DATABASE %I OWNER TO %I.', current_database(), current_user)")
                            .getFirst());
        }
    }

    /** Returns what keeps a database that owns nothing from receiving rows. */
    public static List<SetupException> problems(Session home, Session shard, List<ShardedTable> tables) {
        List<SetupException> problems = new ArrayList<>();
        Shape.databaseDifferences(home, shard)
                .forEach(difference -> problems.add(new SetupException(
                        difference, "Create the shard's database with home's encoding and collation.")));
        // Seeds come and go while another process migrates the shard. Rows seen on both sides of the flag are none.
        if (!withRows(shard, tables).isEmpty()
                && !(Identity.of(shard).isPresent() && shard.isTrue("SELECT seeding FROM ringshard.identity"))) {
            withRows(shard, tables)
                    .forEach(table -> problems.add(new SetupException(
                            "Shard %s is not empty: table %s already holds rows."
                                    .formatted(shard.shard(), table.name()),
                            "Give an empty database. Ringshard never deletes rows that it finds.")));
        }
        return problems;
    }

    /** Refuses a database with rows in any table, since a migration could carry them into a sharded one as if seeds. */
    static void requireNoRowsToMigrate(Session shard) {
        shard.strings("""
                SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                WHERE relkind = 'r' AND nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'ringshard')
                  AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')
                  AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'installed_rank') -- Flyway's
                  AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e')
                """).stream()
                .filter(table -> shard.hasRow("SELECT FROM " + table + " LIMIT 1"))
                .findFirst()
                .ifPresent(table -> {
                    throw new SetupException(
                            "Shard %s is not empty: table %s holds rows, and migrations have yet to run there."
                                    .formatted(shard.shard(), table),
                            "Give an empty database. Ringshard never deletes rows that it finds.");
                });
    }

    /** Returns the tables that exist on the shard and hold a row. */
    static List<ShardedTable> withRows(Session shard, List<ShardedTable> tables) {
        return tables.stream()
                .filter(table -> shard.isTrue("SELECT to_regclass(?) IS NOT NULL", table.sql())
                        && shard.isTrue("SELECT true FROM " + table.sql() + " LIMIT 1"))
                .toList();
    }
}
