package dev.ringshard.routing;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import dev.ringshard.fanout.PlainType;
import dev.ringshard.fanout.Program;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGResultSetMetaData;
import org.postgresql.core.BaseStatement;
import org.postgresql.core.Field;
import org.postgresql.core.Tuple;
import org.postgresql.jdbc.PgResultSet;

/** Adds up the shards' groups. A value that is not a sum keeps the bytes that its shard sent, and the driver reads them. */
final class Groups {

    /** {@code value} is for comparing and adding. A sum has no bytes until it is complete. */
    @SuppressWarnings("ArrayRecordComponent") // Cells are never compared as records.
    private record Cell(@Nullable Object value, byte @Nullable [] bytes, boolean binary) {
        byte @Nullable [] content() {
            return bytes != null || value == null
                    ? bytes
                    : (value instanceof BigDecimal sum ? sum.toPlainString() : value.toString()).getBytes(US_ASCII);
        }
    }

    private final Program.Fold fold;
    private final List<Program.Part> parts;
    private final NavigableMap<Cell[], Cell[]> groups = new TreeMap<>(this::compareGroups);

    Groups(Program.Fold fold) {
        this.fold = fold;
        this.parts = fold.parts();
    }

    /** Returns whether the statements' rows add up to exactly what one database gives. */
    boolean addAll(List<? extends Statement> statements) throws SQLException {
        List<List<Cell[]>> answers = new ArrayList<>();
        for (Statement statement : statements) {
            answers.add(read(statement.getResultSet()));
        }
        // A group keeps the ranks of its first row.
        answers.sort(Comparator.comparingInt(rows -> -rows.size()));
        int most = answers.getFirst().size();
        for (List<Cell[]> rows : answers) {
            for (Cell[] row : rows) {
                Cell[] group = groups.putIfAbsent(row, row);
                if (group != null && !add(group, row)) {
                    return false;
                }
            }
        }
        return most <= Program.Fold.MAX_GROUPS
                && (most == groups.size() || parts.getLast().role() != Program.Role.RANK);
    }

    /** Shards send a column as text or as binary, by how often they have run the statement. So each mix is a feed. */
    ResultSet result(StatementState owner, Statement any, ResultSetMetaData columns, long offset, long limit)
            throws SQLException {
        List<Cell[]> rows = new ArrayList<>(groups.values());
        rows.sort(this::compareRows);
        int width = columns.getColumnCount();
        List<BitSet> formats = new ArrayList<>(List.of(new BitSet()));
        List<List<Tuple>> tuples = new ArrayList<>(List.of(new ArrayList<>()));
        int[] turns = new int[rows.size()];
        for (int i = 0; i < turns.length; i++) {
            BitSet binary = new BitSet();
            byte[] @Nullable [] content = new byte[width][];
            for (int column = 0; column < width; column++) {
                binary.set(column, rows.get(i)[column].binary());
                content[column] = rows.get(i)[column].content();
            }
            if (!formats.contains(binary)) {
                formats.add(binary);
                tuples.add(new ArrayList<>());
            }
            turns[i] = formats.indexOf(binary);
            tuples.get(turns[i]).add(new Tuple(content));
        }
        PgResultSet sent = any.getResultSet().unwrap(PgResultSet.class);
        List<Feed> feeds = new ArrayList<>();
        for (BitSet binary : formats) {
            Field[] fields = new Field[width];
            for (int column = 0; column < width; column++) {
                fields[column] = new Field(columns.getColumnLabel(column + 1), sent.getColumnOID(column + 1));
                fields[column].setFormat(binary.get(column) ? Field.BINARY_FORMAT : Field.TEXT_FORMAT);
            }
            feeds.add(
                    new Feed(any.unwrap(BaseStatement.class).createDriverResultSet(fields, tuples.get(feeds.size()))));
        }
        return new CombinedResultSet(
                owner, feeds, RowOrder.inTurns(feeds, IntStream.of(turns)), columns, offset, limit);
    }

    private List<Cell[]> read(ResultSet sent) throws SQLException {
        PGResultSetMetaData formats = sent.getMetaData().unwrap(PGResultSetMetaData.class);
        List<Cell[]> rows = new ArrayList<>();
        while (sent.next()) {
            Cell[] row = new Cell[parts.size()];
            int floatBitsColumn = row.length;
            for (int column = 1; column <= row.length; column++) {
                PlainType type = parts.get(column - 1).type();
                int valueColumn = type == PlainType.FLOAT ? ++floatBitsColumn : column;
                row[column - 1] = new Cell(
                        type == null ? sent.getString(column) : type.read(sent, valueColumn),
                        sent.getBytes(column),
                        formats.getFormat(column) == Field.BINARY_FORMAT);
            }
            rows.add(row);
        }
        return rows;
    }

    /** Returns false for NaN or an infinity in a sum. */
    private boolean add(Cell[] group, Cell[] row) {
        for (int i = 0; i < row.length; i++) {
            Program.Role role = parts.get(i).role();
            Object had = group[i].value();
            Object more = row[i].value();
            if (more == null
                    || (role != Program.Role.SUM && role != Program.Role.LEAST && role != Program.Role.GREATEST)) {
                continue;
            }
            if (had == null) {
                group[i] = row[i];
            } else if (role != Program.Role.SUM) {
                int order = requireNonNull(parts.get(i).type()).compare(more, had);
                group[i] = (role == Program.Role.LEAST ? order < 0 : order > 0) ? row[i] : group[i];
            } else if (had instanceof Long one && more instanceof Long other) {
                group[i] = new Cell(Math.addExact(one, other), null, false);
            } else if (had instanceof BigDecimal one && more instanceof BigDecimal other) {
                group[i] = new Cell(one.add(other), null, false);
            } else {
                return false;
            }
        }
        return true;
    }

    private int compareGroups(Cell[] one, Cell[] other) {
        int order = 0;
        for (int i = 0; i < one.length && order == 0; i++) {
            if (parts.get(i).role() == Program.Role.GROUP) {
                PlainType type = parts.get(i).type();
                Object left = one[i].value();
                Object right = other[i].value();
                order = left == null || right == null
                        ? Boolean.compare(left == null, right == null)
                        : type == null ? ((String) left).compareTo((String) right) : type.compare(left, right);
            }
        }
        return order;
    }

    private int compareRows(Cell[] one, Cell[] other) {
        for (Program.Order key : fold.order()) {
            int order = key.compare(one[key.column() - 1].value(), other[key.column() - 1].value());
            if (order != 0) {
                return order;
            }
        }
        return 0;
    }
}
