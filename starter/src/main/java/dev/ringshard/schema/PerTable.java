package dev.ringshard.schema;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.jdbc.core.RowMapper;

/** The answer to one query about many tables. A query for each would scan the system catalogs once for each. */
public final class PerTable<T> {
    /** The start of a query about the tables in its first parameter, and all their partitions. */
    public static final String WITH_FAMILIES = Sql.resource(PerTable.class, "family.sql");

    private final Map<String, List<T>> rows = new HashMap<>();

    private PerTable() {}

    /** The query takes the tables' quoted names, and says in its column {@code listed} which one a row is about. */
    public static <T> PerTable<T> read(Session shard, String query, RowMapper<T> mapper, List<ShardedTable> tables) {
        return read(shard, query, mapper, tables.stream().map(ShardedTable::sql).toArray(String[]::new));
    }

    static <T> PerTable<T> read(Session shard, String query, RowMapper<T> mapper, String... names) {
        PerTable<T> answer = new PerTable<>();
        shard.list(
                query,
                (row, n) -> answer.rows
                        .computeIfAbsent(row.getString("listed"), name -> new ArrayList<>())
                        .add(mapper.mapRow(row, n)),
                (Object) names);
        return answer;
    }

    /** Reads the first column of each row. */
    public static PerTable<String> strings(Session shard, String query, List<ShardedTable> tables) {
        return read(shard, query, (row, n) -> row.getString(1), tables);
    }

    /** Returns the rows about the table with this quoted name, in the query's order. */
    public List<T> of(String table) {
        return rows.getOrDefault(table, List.of());
    }
}
