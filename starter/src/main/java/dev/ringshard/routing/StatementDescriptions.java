package dev.ringshard.routing;

import dev.ringshard.fanout.Columns;
import dev.ringshard.sql.Lexer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGStatement;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.QueryExecutor;
import org.postgresql.jdbc.PreferQueryMode;

/**
 * Describes statements without executing them. The simple query protocol has no Describe message, and with {@code
 * preferQueryMode=simple} the driver executes the statement instead.
 */
final class StatementDescriptions {

    /** A metadata call on a shard's statement. */
    interface Description<T extends @Nullable Object> {
        T read() throws SQLException;
    }

    private StatementDescriptions() {}

    /** Returns the result columns of {@code statement}, whose parameters are bound. */
    static Columns describeColumns(PreparedStatement statement) throws SQLException {
        Connection connection = statement.getConnection();
        if (getQueryExecutor(connection).getPreferQueryMode() != PreferQueryMode.SIMPLE) {
            return new Columns(statement.getMetaData());
        }
        // In this mode the server receives the parameters as literals, and some SQL is valid only with literals.
        String sql = Lexer.withoutParameters(statement.unwrap(PGStatement.class).toString());
        try (PreparedStatement inlined = connection.prepareStatement(sql)) {
            return new Columns(readDescription(connection, inlined::getMetaData));
        }
    }

    /** Runs {@code description} with the extended query protocol. */
    static <T extends @Nullable Object> T readDescription(Connection connection, Description<T> description)
            throws SQLException {
        QueryExecutor executor = getQueryExecutor(connection);
        PreferQueryMode configuredMode = executor.getPreferQueryMode();
        executor.setPreferQueryMode(PreferQueryMode.EXTENDED);
        try {
            return description.read();
        } finally {
            executor.setPreferQueryMode(configuredMode);
        }
    }

    private static QueryExecutor getQueryExecutor(Connection connection) throws SQLException {
        return connection.unwrap(BaseConnection.class).getQueryExecutor();
    }
}
