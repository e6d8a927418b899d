package dev.ringshard.jdbc;

import java.net.SocketException;
import java.sql.BatchUpdateException;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLState;

/**
 * The I/O failure of a socket whose server {@link ServerMonitor} has marked unresponsive. The driver reports it as the
 * cause of a generic I/O error, which the static methods replace with one that names the shard.
 */
public final class UnresponsiveServerException extends SocketException {

    private static final long serialVersionUID = 1;

    UnresponsiveServerException(String shard, String address) {
        super("The server of shard " + shard + " at " + address + " has not responded for over "
                + ServerMonitor.MIN_DETECTION_TIME.toSeconds() + " s. Restart it or fail over to its standby.");
    }

    public static boolean isCauseOf(SQLException failure) {
        return findCause(failure) != null;
    }

    /** Returns the message of {@code failure}, or of its cause if that is an unresponsive server. */
    public static String getRootMessage(SQLException failure) {
        Throwable cause = findCause(failure);
        return String.valueOf((cause != null ? cause : failure).getMessage());
    }

    /** Returns {@code failure}, or an exception with the same SQLSTATE if its message omits the unresponsive shard. */
    public static SQLException translateStatementFailure(SQLException failure) {
        Throwable cause = findCause(failure);
        if (cause == null || String.valueOf(failure.getMessage()).contains(cause.getMessage())) {
            return failure;
        }
        if (!SqlStates.of(failure).equals(PSQLState.CONNECTION_FAILURE.getState())) {
            return failure; // A commit's or a pool's exception, which states the shard and the outcome.
        }
        String message = cause.getMessage()
                + " The connection was aborted. The outcome of a write in autocommit mode is unknown.";
        return failure instanceof BatchUpdateException batch
                ? new BatchUpdateException(message, batch.getSQLState(), 0, batch.getLargeUpdateCounts(), batch)
                : new SQLException(message, failure.getSQLState(), failure);
    }

    /** Returns {@code failure}, or an exception with SQLSTATE 08007 if the server may still execute the COMMIT. */
    public static SQLException translateCommitFailure(SQLException failure) {
        Throwable cause = findCause(failure);
        return cause == null
                ? failure
                : new SQLException(
                        "The transaction's outcome is unknown, because its COMMIT got no response. Check whether it"
                                + " committed before you run it again. " + cause.getMessage(),
                        "08007",
                        failure);
    }

    private static @Nullable Throwable findCause(SQLException failure) {
        Throwable cause = failure;
        while (cause != null && !(cause instanceof UnresponsiveServerException)) {
            cause = cause.getCause();
        }
        return cause;
    }
}
