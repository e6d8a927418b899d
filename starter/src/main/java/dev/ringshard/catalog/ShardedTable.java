package dev.ringshard.catalog;

import dev.ringshard.jdbc.Sql;
import dev.ringshard.sql.Name;

/** A table whose rows are spread by {@code key}. The names are as PostgreSQL stores them. */
public record ShardedTable(int id, String schema, String table, String key) {

    /** Returns the quoted name, for SQL. */
    public String sql() {
        return Sql.name(schema, table);
    }

    public Name name() {
        return new Name(schema, table);
    }
}
