package dev.ringshard.schema;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ranges;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;

/** A sharded table as it is on one shard. Its columns are sorted by name, and there are none if it is missing. */
public record Table(ShardedTable sharded, KeyFamily family, List<Column> columns) {

    /** The start of a query about a table, which is its first parameter, and all its partitions. */
    public static final String WITH_FAMILY = PerTable.WITH_FAMILIES.replace("?", "ARRAY[?]");

    private static final String COLUMNS = Sql.resource(Table.class, "columns.sql");

    public static List<Table> readAll(Session shard, ClusterState cluster) {
        PerTable<Column> columns = PerTable.read(shard, COLUMNS, Table::column, cluster.tables());
        return cluster.tables().stream()
                .map(table -> new Table(table, cluster.family(), columns.of(table.sql())))
                .toList();
    }

    static List<Column> columnsOf(Session shard, String table) {
        return PerTable.read(shard, COLUMNS, Table::column, table).of(table);
    }

    private static Column column(ResultSet row, int n) throws SQLException {
        return new Column(
                row.getString("name"),
                row.getString("type"),
                row.getString("builtin"),
                row.getBoolean("nullable"),
                row.getBoolean("generated"),
                row.getBoolean("portable"),
                row.getBoolean("holds_oid"),
                row.getBoolean("deterministic"),
                row.getBoolean("in_row_key"));
    }

    public int id() {
        return sharded.id();
    }

    /** Returns the quoted name. */
    public String sql() {
        return sharded.sql();
    }

    public Column key() {
        return columns.stream()
                .filter(column -> column.name().equals(sharded.key()))
                .findFirst()
                .orElseThrow(() -> new SetupException(
                        "Table " + this + " or its key column " + sharded.key() + " is missing on a shard.",
                        "Give every shard the same schema."));
    }

    /** Returns the columns by which the log names changed rows: the primary key if it can, or else the shard key. */
    public List<Column> rowKey() {
        List<Column> primaryKey = columns.stream().filter(Column::inRowKey).toList();
        return primaryKey.isEmpty() ? List.of(key()) : primaryKey;
    }

    /** Returns the columns that are copied. The target computes the generated ones itself. */
    public List<Column> storedColumns() {
        return columns.stream().filter(column -> !column.generated()).toList();
    }

    /** Returns the condition that a row of this table, called {@code alias}, lies in the ranges. */
    public String within(String alias, Ranges ranges) {
        String token = family.tokenSql(alias + "." + Sql.name(sharded.key()));
        // The planner takes a CASE to match half the rows, and would take the bare condition to match almost none.
        return "CASE WHEN " + Ranges.containsSql("'" + ranges.bounds() + "'", token) + " THEN true ELSE false END";
    }

    /** Returns the quoted names of the relations that hold the tables' rows: each table, or its leaf partitions. */
    public static List<String> leaves(Session shard, List<Table> tables) {
        return shard.strings(
                PerTable.WITH_FAMILIES
                        + "SELECT oid::regclass::text FROM family JOIN pg_class USING (oid) WHERE relkind = 'r' ORDER BY 1",
                (Object) tables.stream().map(Table::sql).toArray(String[]::new));
    }

    @Override
    public String toString() {
        return sharded.name().toString();
    }
}
