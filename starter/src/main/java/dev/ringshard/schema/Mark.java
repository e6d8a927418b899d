package dev.ringshard.schema;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ring.KeyFamily;
import java.util.List;
import java.util.UUID;

/**
 * Says on a table itself that it is sharded, and how. It is the argument of a trigger that never fires and depends on
 * nothing in schema {@code ringshard}, so it outlives that schema and travels with the table in a dump.
 */
public record Mark(UUID cluster, KeyFamily family, ShardedTable table) {

    public static List<Mark> allOn(Session shard) {
        return shard.list("""
                SELECT nspname, relname, convert_from(rtrim(tgargs, decode('00', 'hex')), current_setting('server_encoding'))
                FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN pg_namespace n ON n.oid = relnamespace
                WHERE tgname = 'ringshard_mark' ORDER BY 1, 2
                """, (row, n) -> {
            String[] parts = row.getString(3).split(" ", 4);
            return new Mark(
                    UUID.fromString(parts[0]),
                    KeyFamily.valueOf(parts[1]),
                    new ShardedTable(Integer.parseInt(parts[2]), row.getString(1), row.getString(2), parts[3]));
        });
    }

    String ddl() {
        return """
                CREATE OR REPLACE TRIGGER ringshard_mark BEFORE TRUNCATE ON %s WHEN (false)
                    EXECUTE FUNCTION pg_catalog.suppress_redundant_updates_trigger(%s)
                """.formatted(
                        table.sql(), Sql.literal(cluster + " " + family.name() + " " + table.id() + " " + table.key()));
    }
}
