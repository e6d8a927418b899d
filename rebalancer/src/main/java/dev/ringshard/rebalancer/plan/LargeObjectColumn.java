package dev.ringshard.rebalancer.plan;

import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.schema.Column;
import dev.ringshard.schema.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A column of a sharded table that may hold the OIDs of large objects.
 *
 * @param confirmed its type or an operator's declaration says that its values are OIDs
 */
public record LargeObjectColumn(Table table, Column column, boolean confirmed) {
    private static final Set<String> TEXT_TYPES = Set.of("text", "varchar", "bpchar");

    /** PostgreSQL gives no lower OID to a user's object. */
    private static final int FIRST_USER_OID = 16384;

    /** Returns the columns of the tables whose type can hold an OID, unless they are declared not to. */
    static List<LargeObjectColumn> listAll(Session home, List<Table> tables) {
        Map<List<String>, Boolean> declarations = home
                .list(
                        "SELECT table_name, column_name, holds_oids FROM ringshard.large_object_column",
                        (row, _) -> Map.entry(List.of(row.getString(1), row.getString(2)), row.getBoolean(3)))
                .stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
        List<LargeObjectColumn> columns = new ArrayList<>();
        for (Table table : tables) {
            for (Column column : table.storedColumns()) {
                Boolean declared = declarations.get(List.of(table.toString(), column.name()));
                boolean canHoldOids = column.holdsOid() || isScalar(column);
                if (canHoldOids && !column.equals(table.key()) && !Boolean.FALSE.equals(declared)) {
                    columns.add(new LargeObjectColumn(
                            table, column, isScalar(column) && (declared != null || column.holdsOid())));
                }
            }
        }
        return columns;
    }

    /** Returns SQL for the {@code bigint} values in this column of a row called {@code t}. It is NULL for other text. */
    public String getValueSql() {
        String value = "t." + column.sql();
        if (!isScalar(column)) {
            return "(regexp_matches(%s::text COLLATE \"C\", '[0-9]{1,10}', 'g'))[1]::int8".formatted(value);
        }
        return TEXT_TYPES.contains(column.builtin())
                ? "CASE WHEN %1$s::text COLLATE \"C\" ~ '^[1-9][0-9]{0,9}$' THEN %1$s::int8 END".formatted(value)
                : value + "::int8";
    }

    /** An undeclared {@code bigint} column with a value that no large object can have holds other numbers. */
    boolean holdsOtherNumbers(Session shard) {
        return !confirmed
                && column.builtin().equals("int8")
                && shard.hasRow(
                        "SELECT FROM %s WHERE %s < %d LIMIT 1".formatted(table.sql(), column.sql(), FIRST_USER_OID));
    }

    /** Returns the remedy for references that a job cannot convert, because the column is not confirmed. */
    String describeConfirmation() {
        return isScalar(column)
                ? "If they are OIDs, run on home: %s. A job then copies the objects to home and updates the column."
                        .formatted(getDeclarationSql(true))
                : "A job cannot update OIDs inside an array or a composite value, so write those objects to their rows again through the application.";
    }

    String describeExclusion() {
        return "If the column holds no OIDs of large objects, run on home: " + getDeclarationSql(false) + ".";
    }

    private String getDeclarationSql(boolean holdsOids) {
        return "INSERT INTO ringshard.large_object_column VALUES (%s, %s, %s)"
                .formatted(Sql.literal(table.toString()), Sql.literal(column.name()), holdsOids);
    }

    private static boolean isScalar(Column column) {
        return TEXT_TYPES.contains(column.builtin()) || Set.of("oid", "int8").contains(column.builtin());
    }

    @Override
    public String toString() {
        return table + "." + column.name();
    }
}
