package dev.ringshard.routing;

import dev.ringshard.jdbc.SqlStates;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLTransactionRollbackException;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;

/**
 * Whether an error has aborted the open transaction. As in PostgreSQL, an aborted transaction rejects every statement
 * until a rollback or a rollback to a savepoint. That holds on all shards, wherever the error was raised.
 */
final class AbortState {

    static final String IN_FAILED_TRANSACTION = "25P02";

    private final Links links;

    /** The driver has {@code autosave=always}, so an error rolls back only its own statement. */
    final boolean autosave;

    private @Nullable Throwable cause;

    /** The transaction would not have been aborted on one database, so a commit must not roll it back silently. */
    private boolean unexpected;

    AbortState(Links links, boolean autosave) {
        this.links = links;
        this.autosave = autosave;
    }

    /** A shard's transaction can also fail outside a statement, for example while a cursor is fetched. */
    boolean isAborted() throws SQLException {
        return cause != null || hasFailedShard();
    }

    void requireNotAborted() throws SQLException {
        if (isAborted()) {
            throw new SQLException(
                    "The current transaction is aborted by an earlier error. Roll it back, or roll back to a savepoint.",
                    IN_FAILED_TRANSACTION,
                    cause);
        }
    }

    /** Returns whether committing the aborted transaction throws. The driver's commit rolls back without an error. */
    boolean failsCommit() throws SQLException {
        boolean connectionLost = false;
        for (Link link = links.first(); link != null; link = link.next) {
            connectionLost |= link.inTransaction() && link.connection.isClosed();
        }
        return unexpected || connectionLost;
    }

    /** Aborts the transaction if {@code error}, which ended a statement, would abort it on one database. */
    void recordError(SQLException error) {
        try {
            if (links.anyFailed() || (!autosave && !isClientError(error))) {
                abort(error, false);
            } else if (error instanceof SQLTransactionRollbackException && "40001".equals(error.getSQLState())) {
                abort(error, true); // The router cannot trust an outcome, which autosave does not undo.
            }
        } catch (SQLException e) {
            error.addSuppressed(e);
            abort(error, true);
        }
    }

    /** Aborts the transaction after {@code error} ended a statement that has taken effect on some shards only. */
    void recordPartialWrite(Throwable error) {
        boolean cancelled = error instanceof SQLException e && SqlStates.isCancellation(e);
        try {
            abort(error, !hasFailedShard() && (autosave || !cancelled));
        } catch (SQLException e) {
            error.addSuppressed(e);
            abort(error, true);
        }
    }

    /** For the end of the transaction, and for a rollback to a savepoint. */
    void clear() {
        cause = null;
        unexpected = false;
    }

    /** Returns whether the driver raised {@code error} on the client, which leaves a transaction usable. */
    static boolean isClientError(SQLException error) {
        for (Throwable each = error; each != null; each = each.getCause()) {
            if (each instanceof PSQLException driverError) {
                return driverError.getServerErrorMessage() == null && !SqlStates.isLoss(driverError);
            }
        }
        return error instanceof SQLFeatureNotSupportedException;
    }

    private void abort(Throwable error, boolean isUnexpected) {
        if (cause == null) {
            cause = error;
            unexpected = isUnexpected;
        }
        // Failing the shards' transactions releases their locks. With autosave, the driver would undo that error.
        if (!autosave) {
            links.getDeadline().stop();
            links.failAll(error);
        }
    }

    private boolean hasFailedShard() throws SQLException {
        for (Link link = links.first(); link != null; link = link.next) {
            if (link.inTransaction() && !link.connection.isClosed() && link.hasFailed()) {
                return true;
            }
        }
        return false;
    }
}
