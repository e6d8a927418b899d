package dev.ringshard.schema;

import dev.ringshard.jdbc.Sql;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * A column on one shard.
 *
 * @param type its type as SQL
 * @param builtin the built-in type under any domains, or empty if there is none
 * @param portable its binary form means the same on another server
 * @param holdsOid it may refer to a large object
 * @param deterministic its collation, if any, treats only identical text as equal
 * @param inRowKey it is part of a primary key that the log can hold exactly
 */
public record Column(
        String name,
        String type,
        String builtin,
        boolean nullable,
        boolean generated,
        boolean portable,
        boolean holdsOid,
        boolean deterministic,
        boolean inRowKey) {

    /** Returns the quoted name. */
    public String sql() {
        return Sql.name(name);
    }

    /** Returns each column's {@code form}, separated by commas. */
    public static String join(List<Column> columns, Function<Column, String> form) {
        return columns.stream().map(form).collect(Collectors.joining(", "));
    }
}
