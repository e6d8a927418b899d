package dev.ringshard.rebalancer.across;

import dev.ringshard.StatementRefusedException;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Array;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.postgresql.PGConnection;

/** One line of a file of statements. */
record Case(String kind, String name, List<String> parameters, String sql) {
    static final Path SHARED = Path.of("../starter/src/test/resources/cases");
    static final Path OWN = Path.of("src/test/resources/dev/ringshard/rebalancer/across");

    private static final Pattern WRITE = Pattern.compile("(?i)\\b(insert|delete|merge|(?<!for )update)\\b");

    static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Stream<Case> in(Path file, String kinds) {
        return read(file)
                .lines()
                .filter(line -> line.matches("[" + kinds + "] .*"))
                .map(line -> {
                    List<String> parts = List.of(line.substring(2).split(" ;; ", 3));
                    return new Case(
                            line.substring(0, 1),
                            parts.getFirst(),
                            Arrays.stream(parts.get(1).split(" "))
                                    .filter(text -> !text.isEmpty())
                                    .toList(),
                            parts.get(2));
                });
    }

    static Case of(String sql, boolean ordered) {
        return new Case("X", ordered ? sql : sql + " *", List.of(), sql);
    }

    boolean writes() {
        return WRITE.matcher(sql).find();
    }

    /** Returns its columns and rows, or its count, or its SQLSTATE. After a write, that is followed by all the tables' contents. */
    List<String> on(DataSource source, boolean autoCommit) {
        try (Connection connection = source.getConnection()) {
            connection.setAutoCommit(autoCommit && !writes());
            List<String> lines = sql.startsWith("COPY") ? copy(connection) : run(connection);
            if (name.endsWith("*")) {
                Collections.sort(lines);
            }
            for (String table : writes() ? Shop.TABLES : List.<String>of()) {
                lines.addAll(Case.of("SELECT count(*), sum(hashtext(t::text)) FROM " + table + " t", true)
                        .run(connection));
            }
            return lines;
        } catch (SQLException e) {
            return e instanceof StatementRefusedException
                    ? List.of(e.getSQLState(), e.getMessage())
                    : List.of(String.valueOf(e.getSQLState()));
        }
    }

    private List<String> copy(Connection connection) throws SQLException {
        StringWriter text = new StringWriter();
        try {
            long count = connection.unwrap(PGConnection.class).getCopyAPI().copyOut(sql, text);
            return new ArrayList<>((text + "count " + count).lines().toList());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private List<String> run(Connection connection) throws SQLException {
        List<String> lines = new ArrayList<>();
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < parameters.size(); i++) {
                statement.setObject(i + 1, value(connection, parameters.get(i)));
            }
            if (!statement.execute()) {
                lines.add("count " + statement.getUpdateCount());
                return lines;
            }
            ResultSet row = statement.getResultSet();
            ResultSetMetaData columns = row.getMetaData();
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                lines.add("%s %s(%d,%d) %s"
                        .formatted(
                                columns.getColumnLabel(i),
                                columns.getColumnTypeName(i),
                                columns.getPrecision(i),
                                columns.getScale(i),
                                columns.getColumnClassName(i)));
            }
            while (row.next()) {
                StringJoiner line = new StringJoiner(" | ");
                for (int i = 1; i <= columns.getColumnCount(); i++) {
                    line.add(text(row, i));
                }
                lines.add(line.toString());
            }
        }
        return lines;
    }

    /** The driver spells a value in one way or another, depending on how often its connection has run the statement. */
    private static String text(ResultSet row, int column) throws SQLException {
        Object value = row.getObject(column);
        value = value instanceof Array array ? array.getArray() : value;
        return Arrays.deepToString(new Object[] {value});
    }

    private static Object value(Connection connection, String text) throws SQLException {
        if (!text.contains(":")) {
            return Long.valueOf(text);
        }
        if (text.startsWith("s:")) {
            return text.substring(2);
        }
        long[] numbers = Arrays.stream(text.substring(2).split(","))
                .mapToLong(Long::parseLong)
                .toArray();
        return text.startsWith("l:")
                ? numbers
                : connection.createArrayOf(
                        "bigint", Arrays.stream(numbers).boxed().toArray());
    }

    @Override
    public String toString() {
        return name;
    }
}
