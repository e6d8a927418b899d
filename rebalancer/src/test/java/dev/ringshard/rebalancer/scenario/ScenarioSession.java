package dev.ringshard.rebalancer.scenario;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/** One connection of a scenario, to Ringshard or to the twin. It executes statements and transaction directives. */
final class ScenarioSession {

    /** The rows or the update count of a line, or its error. */
    record Result(List<String> rows, SQLException error) {

        boolean hasSqlStatePrefix(String prefix) {
            return error != null && String.valueOf(error.getSQLState()).startsWith(prefix);
        }

        List<String> toComparableValue() {
            return error == null ? rows : List.of("SQLSTATE " + error.getSQLState());
        }
    }

    private static final Pattern INNERMOST_PARENTHESES = Pattern.compile("\\([^()]*\\)");
    private static final Pattern ORDER_BY = Pattern.compile("(?i)\\border\\s+by\\b");

    private final Connection connection;
    private final int defaultIsolation;
    private final Deque<Savepoint> savepoints = new ArrayDeque<>();

    ScenarioSession(Connection connection) throws SQLException {
        this.connection = connection;
        this.defaultIsolation = connection.getTransactionIsolation();
    }

    Result executeLine(String line) {
        try {
            if (line.startsWith("@")) {
                executeDirective(line);
                return new Result(List.of(), null);
            }
            return new Result(executeSql(line), null);
        } catch (SQLException e) {
            return new Result(List.of(), e);
        }
    }

    void close() throws SQLException {
        connection.close();
    }

    private void executeDirective(String directive) throws SQLException {
        switch (directive) {
            case "@begin" -> beginTransaction(defaultIsolation);
            case "@begin repeatable read" -> beginTransaction(Connection.TRANSACTION_REPEATABLE_READ);
            case "@begin serializable" -> beginTransaction(Connection.TRANSACTION_SERIALIZABLE);
            case "@commit" -> endTransaction(true);
            case "@rollback" -> endTransaction(false);
            case "@savepoint" -> savepoints.push(connection.setSavepoint());
            case "@rollback-to-savepoint" -> connection.rollback(savepoints.element());
            default -> throw new IllegalArgumentException("Unknown directive " + directive);
        }
    }

    private void beginTransaction(int isolation) throws SQLException {
        if (isolation != defaultIsolation) {
            connection.setTransactionIsolation(isolation);
        }
        connection.setAutoCommit(false);
    }

    private void endTransaction(boolean commit) throws SQLException {
        savepoints.clear();
        try {
            if (commit) {
                connection.commit();
            } else {
                connection.rollback();
            }
        } finally {
            connection.setAutoCommit(true);
            if (connection.getTransactionIsolation() != defaultIsolation) {
                connection.setTransactionIsolation(defaultIsolation);
            }
        }
    }

    private List<String> executeSql(String line) throws SQLException {
        int separatorIndex = line.lastIndexOf(" @@");
        if (separatorIndex < 0) {
            try (Statement statement = connection.createStatement()) {
                return readResult(statement, statement.execute(line), line);
            }
        }
        String sql = line.substring(0, separatorIndex);
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            int parameterIndex = 0;
            for (String parameter : line.substring(separatorIndex + 3).split(" ", -1)) {
                if (!parameter.isEmpty()) {
                    statement.setObject(++parameterIndex, parseParameter(parameter));
                }
            }
            return readResult(statement, statement.execute(), sql);
        }
    }

    private Object parseParameter(String parameter) throws SQLException {
        if (!parameter.contains(":")) {
            return Long.valueOf(parameter);
        }
        String value = parameter.substring(2);
        if (parameter.startsWith("s:")) {
            return value;
        }
        long[] numbers =
                Arrays.stream(value.split(",")).mapToLong(Long::parseLong).toArray();
        return parameter.startsWith("l:")
                ? numbers
                : connection.createArrayOf(
                        "bigint", Arrays.stream(numbers).boxed().toArray());
    }

    private static List<String> readResult(Statement statement, boolean hasRows, String sql) throws SQLException {
        if (!hasRows) {
            return List.of("update count " + statement.getUpdateCount());
        }
        List<String> rows = new ArrayList<>();
        ResultSet resultSet = statement.getResultSet();
        int columnCount = resultSet.getMetaData().getColumnCount();
        while (resultSet.next()) {
            StringJoiner row = new StringJoiner(" | ");
            for (int column = 1; column <= columnCount; column++) {
                String value = resultSet.getString(column);
                row.add(value == null ? "NULL" : "'" + value + "'");
            }
            rows.add(row.toString());
        }
        return hasTopLevelOrderBy(sql) ? rows : rows.stream().sorted().toList();
    }

    private static boolean hasTopLevelOrderBy(String sql) {
        String reduced = INNERMOST_PARENTHESES.matcher(sql).replaceAll(" ");
        return reduced.equals(sql) ? ORDER_BY.matcher(sql).find() : hasTopLevelOrderBy(reduced);
    }
}
