package dev.ringshard.benchmarks.statements;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.atomic.AtomicLong;

/** Runs statements that each read or write exactly one row, with their values as parameters or as literals. */
record Statements(Connection connection, boolean literals) {

    private static final AtomicLong SERIAL = new AtomicLong();

    void run(String sql, long... values) throws SQLException {
        if (literals) {
            try (Statement statement = connection.createStatement()) {
                requireOneRow(statement, statement.execute(withLiterals(sql, values)));
            }
        } else {
            try (PreparedStatement statement = connection.prepareStatement(sql)) {
                for (int i = 0; i < values.length; i++) {
                    statement.setLong(i + 1, values[i]);
                }
                requireOneRow(statement, statement.execute());
            }
        }
    }

    /** A customer comes up again, so a condition that always holds makes the text unique. An INSERT has its new id. */
    private static String withLiterals(String sql, long[] values) {
        StringBuilder text = new StringBuilder(sql.length() + 64);
        int from = 0;
        for (long value : values) {
            int mark = sql.indexOf('?', from);
            text.append(sql, from, mark).append(value);
            from = mark + 1;
        }
        text.append(sql, from, sql.length());
        if (!sql.startsWith("INSERT")) {
            text.append(" AND 0 < ").append(SERIAL.incrementAndGet());
        }
        return text.toString();
    }

    private static void requireOneRow(Statement statement, boolean query) throws SQLException {
        int rows = 0;
        if (query) {
            try (ResultSet result = statement.getResultSet()) {
                while (result.next()) {
                    rows += result.getLong(1) >= 0 ? 1 : 0;
                }
            }
        } else {
            rows = statement.getUpdateCount();
        }
        if (rows != 1) {
            throw new IllegalStateException("A statement met " + rows + " rows, and not one");
        }
    }
}
