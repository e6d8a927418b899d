package dev.ringshard.routing;

import dev.ringshard.router.Plan;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** The part of a {@link Statement} that does not execute: its options, its results, and the shard's statement. */
abstract class StatementState implements Statement {

    final RoutingConnection connection;
    final ResultKind kind;

    /** What the application holds, which for a callable statement is a proxy around this. */
    Statement face = this;

    /** The plan of the last execution, if that ran on one shard as written. */
    @Nullable
    Plan singleShardPlan;

    private volatile @Nullable Statement physical;
    private @Nullable Link link;
    private @Nullable StatementOptions options;
    private @Nullable RoutedResultSet results;
    private boolean closed;

    StatementState(RoutingConnection connection, ResultKind kind) {
        this.connection = connection;
        this.kind = kind;
    }

    abstract Statement create(Connection shard) throws SQLException;

    /** Returns the statement on the given link, closing any on another. */
    final Statement on(Link wanted) throws SQLException {
        Statement statement = physical;
        if (statement == null || !wanted.equals(link)) {
            wanted.openStatements++; // Closing a statement across shards releases the idle links.
            try {
                detach();
            } finally {
                wanted.openStatements--;
            }
            statement = create(wanted.connection);
            physical = statement;
            link = wanted;
            wanted.openStatements++;
        }
        applyOptions(statement);
        return statement;
    }

    final void applyOptions(Statement statement) throws SQLException {
        if (options != null) {
            options.applyTo(statement);
        }
    }

    /** Takes a statement that belongs to no one link in place of the shard's. */
    final void adopt(Statement combined) throws SQLException {
        detach();
        physical = combined;
    }

    /** Returns whether the latest execution ran on several shards. */
    final boolean isCombined() {
        return physical != null && link == null;
    }

    /** Returns a shard's own statement: the one that ran last, or else one on any shard. */
    final Statement onAnyShard() throws SQLException {
        return link != null ? current() : on(connection.anyLink());
    }

    /** Returns the statement that ran last, or else one on any shard. */
    final Statement current() throws SQLException {
        requireOpen();
        Statement statement = physical;
        return statement != null ? statement : on(connection.anyLink());
    }

    final ResultSet wrap(ResultSet rows) {
        if (rows instanceof RoutedResultSet) {
            return rows;
        }
        if (results == null || !results.wraps(rows)) {
            results = new RoutedResultSet(this, rows);
        }
        return results;
    }

    final void resultsClosed() throws SQLException {
        if (options != null && options.closeOnCompletion) {
            close();
        }
    }

    final void requireOpen() throws SQLException {
        connection.requireOpen();
        if (closed) {
            throw new SQLException("The statement is closed.", "55000");
        }
    }

    final void detach() throws SQLException {
        Statement statement = physical;
        if (statement != null) {
            if (link != null) {
                link.openStatements--;
            }
            physical = null;
            link = null;
            statement.close();
        }
    }

    private StatementOptions options() throws SQLException {
        requireOpen();
        if (options == null) {
            options = new StatementOptions();
        }
        return options;
    }

    private static int notNegative(String what, long value) throws SQLException {
        if (value < 0) {
            throw new SQLException("The " + what + " must be 0 or more.", "22023");
        }
        return (int) value;
    }

    @Override
    public void close() throws SQLException {
        closed = true;
        detach();
    }

    @Override
    public boolean isClosed() {
        return closed || connection.isClosed();
    }

    @Override
    public void cancel() throws SQLException {
        Statement statement = physical;
        if (statement != null) {
            statement.cancel();
        }
        connection.binding.references.cancel(this);
    }

    @Override
    public Connection getConnection() throws SQLException {
        requireOpen();
        return connection;
    }

    @Override
    public @Nullable ResultSet getResultSet() throws SQLException {
        ResultSet rows = current().getResultSet();
        return rows == null ? null : wrap(rows);
    }

    @Override
    public ResultSet getGeneratedKeys() throws SQLException {
        ResultSet keys = current().getGeneratedKeys();
        return keys instanceof RoutedResultSet ? keys : new RoutedResultSet(this, keys);
    }

    @Override
    public int getUpdateCount() throws SQLException {
        return current().getUpdateCount();
    }

    @Override
    public long getLargeUpdateCount() throws SQLException {
        return current().getLargeUpdateCount();
    }

    @Override
    public boolean getMoreResults() throws SQLException {
        return current().getMoreResults();
    }

    @Override
    public boolean getMoreResults(int what) throws SQLException {
        return current().getMoreResults(what);
    }

    @Override
    public @Nullable SQLWarning getWarnings() throws SQLException {
        requireOpen();
        Statement statement = physical;
        return statement == null ? null : statement.getWarnings();
    }

    @Override
    public void clearWarnings() throws SQLException {
        Statement statement = physical;
        if (statement != null) {
            statement.clearWarnings();
        }
    }

    @Override
    public void setFetchSize(int rows) throws SQLException {
        options().fetchSize = notNegative("fetch size", rows);
    }

    @Override
    public int getFetchSize() throws SQLException {
        return options().fetchSize >= 0 ? options().fetchSize : current().getFetchSize();
    }

    @Override
    public void setFetchDirection(int direction) throws SQLException {
        options().fetchDirection = direction;
    }

    @Override
    public int getFetchDirection() throws SQLException {
        return options().fetchDirection;
    }

    @Override
    public void setMaxRows(int max) throws SQLException {
        setLargeMaxRows(max);
    }

    @Override
    public void setLargeMaxRows(long max) throws SQLException {
        notNegative("maximum number of rows", max);
        options().maxRows = max;
    }

    @Override
    public int getMaxRows() throws SQLException {
        return (int) Math.min(getLargeMaxRows(), Integer.MAX_VALUE);
    }

    @Override
    public long getLargeMaxRows() throws SQLException {
        requireOpen();
        return options == null ? 0 : options.maxRows;
    }

    @Override
    public void setMaxFieldSize(int max) throws SQLException {
        options().maxFieldSize = notNegative("maximum field size", max);
    }

    @Override
    public int getMaxFieldSize() throws SQLException {
        return options().maxFieldSize;
    }

    @Override
    public void setQueryTimeout(int seconds) throws SQLException {
        options().queryTimeout = notNegative("query timeout", seconds);
    }

    @Override
    public int getQueryTimeout() throws SQLException {
        requireOpen();
        return options == null || options.queryTimeout < 0
                ? connection.router.getDriverSettings().queryTimeoutSeconds()
                : options.queryTimeout;
    }

    @Override
    public void setEscapeProcessing(boolean enable) throws SQLException {
        options().escapeProcessing = enable;
    }

    @Override
    public void setPoolable(boolean poolable) throws SQLException {
        options().poolable = poolable;
    }

    @Override
    public boolean isPoolable() throws SQLException {
        Boolean poolable = options().poolable;
        return poolable != null ? poolable : this instanceof PreparedStatement;
    }

    @Override
    public void closeOnCompletion() throws SQLException {
        options().closeOnCompletion = true;
    }

    @Override
    public boolean isCloseOnCompletion() throws SQLException {
        return options().closeOnCompletion;
    }

    @Override
    public void setCursorName(String name) throws SQLException {
        requireOpen(); // PostgreSQL's driver ignores the name too.
    }

    @Override
    public int getResultSetType() {
        return kind.type();
    }

    @Override
    public int getResultSetConcurrency() {
        return kind.concurrency();
    }

    @Override
    public int getResultSetHoldability() {
        return kind.holdability();
    }

    @Override
    public <T> T unwrap(Class<T> type) throws SQLException {
        return type.isInstance(face) ? type.cast(face) : current().unwrap(type);
    }

    @Override
    public boolean isWrapperFor(Class<?> type) throws SQLException {
        return type.isInstance(face) || current().isWrapperFor(type);
    }
}
