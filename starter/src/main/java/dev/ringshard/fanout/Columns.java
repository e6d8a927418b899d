package dev.ringshard.fanout;

import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.sql.rowset.RowSetMetaDataImpl;
import org.jspecify.annotations.Nullable;

/** The description of a statement's columns, kept apart from the connection that gave it. */
public final class Columns extends RowSetMetaDataImpl {
    private static final long serialVersionUID = 1;

    /** The driver's names for an integer column that has a sequence. */
    private static final Map<String, String> SERIALS =
            Map.of("smallserial", "int2", "serial", "int4", "bigserial", "int8");

    private final ArrayList<String> labels = new ArrayList<>();
    private final ArrayList<String> types = new ArrayList<>();
    private final ArrayList<String> classes = new ArrayList<>();

    /** {@code source} is null for a statement that gives no rows. */
    public Columns(@Nullable ResultSetMetaData source) throws SQLException {
        if (source == null || source.getColumnCount() == 0) {
            return;
        }
        setColumnCount(source.getColumnCount());
        for (int i = 1; i <= source.getColumnCount(); i++) {
            labels.add(source.getColumnLabel(i));
            types.add(SERIALS.getOrDefault(source.getColumnTypeName(i), source.getColumnTypeName(i)));
            classes.add(source.getColumnClassName(i));
            setColumnLabel(i, source.getColumnLabel(i));
            setColumnName(i, source.getColumnName(i));
            setColumnType(i, source.getColumnType(i));
            setColumnTypeName(i, source.getColumnTypeName(i));
            setColumnDisplaySize(i, Math.max(0, source.getColumnDisplaySize(i)));
            setPrecision(i, Math.max(0, source.getPrecision(i)));
            setScale(i, Math.max(0, source.getScale(i)));
            setNullable(i, source.isNullable(i));
            setAutoIncrement(i, source.isAutoIncrement(i));
            setCaseSensitive(i, source.isCaseSensitive(i));
            setCurrency(i, source.isCurrency(i));
            setSearchable(i, source.isSearchable(i));
            setSigned(i, source.isSigned(i));
            setTableName(i, source.getTableName(i));
            setSchemaName(i, source.getSchemaName(i));
            setCatalogName(i, source.getCatalogName(i));
        }
    }

    List<String> labels() {
        return labels;
    }

    /** Returns whether these names and types are the other's first, and that has {@code more} after them. */
    boolean start(Columns other, int more) {
        return other.labels.size() == labels.size() + more
                && other.labels.subList(0, labels.size()).equals(labels)
                && other.types.subList(0, types.size()).equals(types);
    }

    @Override
    public String getColumnClassName(int column) throws SQLException {
        getColumnType(column); // It checks the index.
        return classes.get(column - 1);
    }
}
