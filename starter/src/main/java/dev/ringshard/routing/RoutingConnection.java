package dev.ringshard.routing;

import dev.ringshard.jdbc.Sql;
import dev.ringshard.jdbc.UnresponsiveServerException;
import dev.ringshard.router.Key;
import dev.ringshard.router.KeyScope;
import dev.ringshard.router.Plan;
import dev.ringshard.router.Router;
import dev.ringshard.sql.Command;
import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Word;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.SQLWarning;
import java.sql.Savepoint;
import java.sql.ShardingKey;
import java.sql.Statement;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.postgresql.jdbc.PgConnection;

/** A connection to the cluster. It holds the JDBC state, and its {@link Binding} decides where each statement runs. */
final class RoutingConnection extends ConnectionShortcuts {

    final Router router;
    final long gatherLimit;
    private final KeyScope scope;
    private final Links links;
    final Binding binding;

    /** A JDBC sharding key, which counts before the thread's. */
    private @Nullable Key ownKey;

    private boolean optedIn;

    /** A read has opted in, whichever server answered it, so that a refusal does not depend on the standbys' health. */
    private boolean mayHaveReadOldRows;

    private int isolation;
    private int holdability = ResultSet.CLOSE_CURSORS_AT_COMMIT;
    private int savepoints;
    private @Nullable LargeObjects largeObjects;
    private volatile boolean closed;

    /** One for each call in progress, and one until it is closed. Whoever decrements it to 0 releases the resources. */
    private final AtomicInteger referenceCount = new AtomicInteger(1);

    RoutingConnection(
            Router router,
            KeyScope scope,
            @Nullable Key ownKey,
            boolean autoCommit,
            boolean readOnly,
            long gatherLimit) {
        this.gatherLimit = gatherLimit;
        this.router = router;
        this.scope = scope;
        this.ownKey = ownKey;
        this.links = new Links(router.pools(), router.activity(), readOnly);
        this.binding = new Binding(router, links, autoCommit);
        this.isolation = router.defaultIsolation();
    }

    Key key() {
        return Key.firm(keyInScope());
    }

    /** Also notes whether the statement that asks has opted in to standbys. */
    Key keyInScope() {
        Key held = ownKey == null || scope.mayBeSteered() ? scope.held() : ownKey;
        if (held instanceof Key.Steered steered) {
            optedIn = steered.toStandbys();
            held = steered.key();
        } else {
            optedIn = !binding.autoCommit
                    && links.isReadOnly()
                    && router.standbys().options.readOnlyTransactions();
        }
        return ownKey != null ? ownKey : held;
    }

    /** Returns null unless the statement may read from standbys. */
    @Nullable
    StandbyReads standbyReads(RoutingStatement statement, Plan plan) {
        mayHaveReadOldRows |= optedIn && plan.onlyReadsTables() && !inTransactionThatMayWrite();
        return optedIn ? new StandbyReads(statement, links) : null;
    }

    /** Returns the plan of SQL that is about to run. A JPA session keeps its connection for as long as its entities. */
    Plan plan(String sql) throws SQLException {
        if (binding.isAborted() && !Word.at(Lexer.split(sql), 0).is("rollback")) {
            binding.requireNotAborted();
        }
        Plan plan = router.plans().of(sql);
        if (mayHaveReadOldRows && inTransactionThatMayWrite() && plan.writes() && !plan.onlyAdds()) {
            throw Refusals.writeAfterStandbyRead();
        }
        return plan;
    }

    private boolean inTransactionThatMayWrite() {
        return !binding.autoCommit && !links.isReadOnly();
    }

    KeyResolver resolver() {
        return new KeyResolver(router, binding);
    }

    /**
     * Runs one of the application's calls that executes SQL. All of its work shares one deadline, its error aborts the
     * transaction as on one database, and a concurrent {@link #abort} releases nothing until it returns.
     *
     * @param timeoutSeconds the query timeout, or 0 for none
     */
    <T> T executeCall(int timeoutSeconds, Binding.Work<T> work) throws SQLException {
        retainResources();
        try {
            StatementDeadline deadline = links.startDeadline(timeoutSeconds);
            try {
                return work.run();
            } finally {
                deadline.stop();
            }
        } catch (SQLException e) {
            SQLException failure = UnresponsiveServerException.translateStatementFailure(
                    router.getInDoubtWaitCanceller().translateFailure(Refusals.translateUnusedCopyError(e), links));
            binding.recordError(failure);
            throw failure;
        } finally {
            releaseResources();
        }
    }

    /** Returns the deadline of the call in progress. */
    StatementDeadline getDeadline() {
        return links.getDeadline();
    }

    private void endTransaction(boolean commit) throws SQLException {
        retainResources();
        try {
            binding.end(commit);
        } finally {
            releaseResources();
        }
    }

    private void retainResources() throws SQLException {
        if (referenceCount.getAndUpdate(count -> count == 0 ? 0 : count + 1) == 0) {
            requireOpen();
        }
    }

    private void releaseResources() throws SQLException {
        if (referenceCount.decrementAndGet() > 0) {
            return;
        }
        try {
            binding.end(false);
        } catch (SQLException e) {
            // The connection is lost, and PostgreSQL rolls back what it had begun.
        } finally {
            links.releaseAll();
        }
    }

    /** Returns false if the connection was closed already. */
    private synchronized boolean markClosed() {
        boolean wasOpen = !closed;
        closed = true;
        return wasOpen;
    }

    LargeObjects getLargeObjects() {
        if (largeObjects == null) {
            largeObjects = new LargeObjects(this);
        }
        return largeObjects;
    }

    Link anyLink() throws SQLException {
        requireOpen();
        return binding.anyLink(key());
    }

    void requireOpen() throws SQLException {
        if (closed) {
            throw new SQLNonTransientConnectionException("The connection is closed.", "08003");
        }
    }

    @Override
    Connection anyShard() throws SQLException {
        return anyLink().connection;
    }

    @Override
    Statement statement(ResultKind kind) throws SQLException {
        requireOpen();
        return new RoutingStatement(this, kind);
    }

    @Override
    RoutingPreparedStatement prepare(String sql, ResultKind kind, Preparer preparer) throws SQLException {
        requireOpen();
        return new RoutingPreparedStatement(this, sql, kind, preparer);
    }

    @Override
    public void setAutoCommit(boolean autoCommit) throws SQLException {
        requireOpen();
        if (autoCommit && !binding.autoCommit) {
            endTransaction(true);
        }
        binding.autoCommit = autoCommit;
    }

    @Override
    public boolean getAutoCommit() throws SQLException {
        requireOpen();
        return binding.autoCommit;
    }

    @Override
    public void commit() throws SQLException {
        requireTransaction("commit");
        endTransaction(true);
    }

    @Override
    public void rollback() throws SQLException {
        requireTransaction("roll back");
        endTransaction(false);
    }

    @Override
    public Savepoint setSavepoint() throws SQLException {
        return set(new RoutedSavepoint(++savepoints, null, new AtomicBoolean()));
    }

    @Override
    public Savepoint setSavepoint(String name) throws SQLException {
        return set(new RoutedSavepoint(++savepoints, name, new AtomicBoolean()));
    }

    @Override
    public void rollback(Savepoint savepoint) throws SQLException {
        executeSavepointCommand(SavepointCommand.ROLLBACK_TO, savepoint);
    }

    @Override
    public void releaseSavepoint(Savepoint savepoint) throws SQLException {
        executeSavepointCommand(SavepointCommand.RELEASE, savepoint);
    }

    private Savepoint set(Savepoint savepoint) throws SQLException {
        executeSavepointCommand(SavepointCommand.CREATE, savepoint);
        return savepoint;
    }

    private void executeSavepointCommand(SavepointCommand command, Savepoint savepoint) throws SQLException {
        requireTransaction("use a savepoint");
        if (!(savepoint instanceof RoutedSavepoint routed)) {
            throw new SQLException("The savepoint was not set on this connection.", "3B001");
        }
        if (routed.released().get()) {
            throw new SQLException("The savepoint has been released.", "3B000");
        }
        executeCall(0, () -> {
            if (command != SavepointCommand.ROLLBACK_TO) {
                binding.requireNotAborted();
            }
            if (command != SavepointCommand.CREATE) {
                binding.joinAnyShard(key()); // Only a server can tell whether the savepoint still exists.
            }
            binding.spread(Command.SAVEPOINT, Step.of(command.keywords + " " + routed.sql()), null);
            return true;
        });
        routed.released().set(command == SavepointCommand.RELEASE);
    }

    private void requireTransaction(String action) throws SQLException {
        requireOpen();
        if (binding.autoCommit) {
            throw new SQLException("Cannot " + action + " in autocommit mode.", "25P01");
        }
    }

    @Override
    public void setReadOnly(boolean readOnly) throws SQLException {
        requireOpen();
        links.setReadOnly(readOnly);
    }

    @Override
    public boolean isReadOnly() throws SQLException {
        requireOpen();
        return links.isReadOnly();
    }

    @Override
    public void setTransactionIsolation(int level) throws SQLException {
        requireOpen();
        if (Integer.bitCount(level) != 1 || level > TRANSACTION_SERIALIZABLE || level < 0) {
            throw new SQLException("Transaction isolation level " + level + " is not supported.", "0A000");
        }
        links.set("isolation", shard -> shard.setTransactionIsolation(level));
        isolation = level;
    }

    @Override
    public int getTransactionIsolation() throws SQLException {
        requireOpen();
        return isolation;
    }

    @Override
    public void setHoldability(int value) throws SQLException {
        requireOpen();
        holdability = value;
    }

    @Override
    public int getHoldability() {
        return holdability;
    }

    @Override
    public void setNetworkTimeout(Executor executor, int milliseconds) throws SQLException {
        requireOpen();
        links.set("networkTimeout", shard -> shard.setNetworkTimeout(executor, milliseconds));
    }

    @Override
    void changeSession(Step step) throws SQLException {
        requireOpen();

        executeCall(0, () -> {
            binding.requireNotAborted();
            binding.spread(Command.SESSION_SETTING, step, null);
            return true;
        });
    }

    @Override
    public void setShardingKey(@Nullable ShardingKey shardingKey, @Nullable ShardingKey superShardingKey)
            throws SQLException {
        requireOpen();
        ownKey = RoutingDataSource.keyOf(shardingKey, superShardingKey);
    }

    @Override
    public boolean isValid(int timeoutSeconds) throws SQLException {
        if (timeoutSeconds < 0) {
            throw new SQLException("The timeout is negative.", "22023");
        }
        try {
            boolean valid =
                    !closed && (links.first() != null || anyLink().connection.isValid(timeoutSeconds));
            for (Link link = links.first(); valid && link != null; link = link.next) {
                valid = link.connection.isValid(timeoutSeconds);
            }
            return valid;
        } catch (SQLException e) {
            return false;
        }
    }

    @Override
    public @Nullable SQLWarning getWarnings() throws SQLException {
        requireOpen();
        Link link = links.first();
        return link == null ? null : link.connection.getWarnings();
    }

    @Override
    public void clearWarnings() throws SQLException {
        requireOpen();
        for (Link link = links.first(); link != null; link = link.next) {
            link.connection.clearWarnings();
        }
    }

    @Override
    public DatabaseMetaData getMetaData() throws SQLException {
        requireOpen();
        return DriverViews.metaData(this);
    }

    @Override
    public <T> T unwrap(Class<T> type) throws SQLException {
        requireOpen();
        return type.cast(type.isInstance(this) ? this : DriverViews.unwrap(this, type));
    }

    @Override
    public boolean isWrapperFor(Class<?> type) {
        return type.isInstance(this) || type.isAssignableFrom(PgConnection.class);
    }

    @Override
    public boolean isClosed() {
        return closed;
    }

    @Override
    public void abort(Executor executor) throws SQLException {
        if (markClosed()) {
            try {
                links.abortAll();
            } finally {
                releaseResources();
            }
        }
    }

    @Override
    public void close() throws SQLException {
        if (referenceCount.get() > 1) {
            abort(Runnable::run); // Another thread is in a call, which the driver's close() would end too.
        } else if (markClosed()) {
            releaseResources();
        }
    }

    private enum SavepointCommand {
        CREATE("SAVEPOINT"),
        ROLLBACK_TO("ROLLBACK TO SAVEPOINT"),
        RELEASE("RELEASE SAVEPOINT");

        final String keywords;

        SavepointCommand(String keywords) {
            this.keywords = keywords;
        }
    }

    private record RoutedSavepoint(int id, @Nullable String name, AtomicBoolean released) implements Savepoint {

        String sql() {
            return Sql.name(name != null ? name : "ringshard_savepoint_" + id);
        }

        @Override
        public int getSavepointId() throws SQLException {
            if (name != null) {
                throw new SQLException("A named savepoint has no id.", "42809");
            }
            return id;
        }

        @Override
        public String getSavepointName() throws SQLException {
            if (name == null) {
                throw new SQLException("An unnamed savepoint has no name.", "42809");
            }
            return name;
        }
    }
}
