package dev.ringshard.commit;

import dev.ringshard.jdbc.SqlStates;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.sql.SQLTransactionRollbackException;
import org.postgresql.util.PSQLException;

/** The words for a commit that did not go through. Each says what became of the transaction. */
final class Failures {

    private static final String ROLLED_BACK = "The transaction was rolled back on every shard, because ";

    private Failures() {}

    /** An error that one database would have given at COMMIT too, such as a deferred constraint's, stays as it is. */
    static SQLException notPrepared(String shard, SQLException failure) {
        String state = SqlStates.of(failure);
        boolean fromPrepare = failure instanceof PSQLException server
                && server.getServerErrorMessage() != null
                && server.getServerErrorMessage().getWhere() == null;
        if (fromPrepare && state.equals("0A000")) {
            return new SQLNonTransientException(
                    ROLLED_BACK + "it wrote on several and shard " + shard
                            + " cannot prepare it. Keep notifications, temporary tables and WITH HOLD cursors off the"
                            + " shards in such a transaction. " + failure.getMessage(),
                    state,
                    failure);
        }
        if (fromPrepare && String.valueOf(failure.getMessage()).contains(Capacity.SETTING)) {
            return new SQLTransactionRollbackException(
                    ROLLED_BACK + "shard " + shard + " has no room for another prepared transaction. " + Capacity.CURE,
                    state,
                    failure);
        }
        return SqlStates.isLoss(failure) ? lost(shard, failure) : failure;
    }

    static SQLException lost(String shard, SQLException failure) {
        return new SQLTransactionRollbackException(
                ROLLED_BACK + "shard " + shard + " failed during the commit. Run it again. " + failure.getMessage(),
                "40000",
                failure);
    }

    static SQLException unknown(SQLException failure) {
        return new SQLNonTransientException(
                "The connection to home failed during the commit, so the transaction's outcome is unknown. It commits on"
                        + " every shard or on none. Check which before you run it again. " + failure.getMessage(),
                "08007",
                failure);
    }

    static SQLException unfinished(String shard, SQLException failure) {
        return new SQLNonTransientException(
                "The transaction has committed, so do not run it again. Shard " + shard
                        + " cannot be reached, and will show its part within 30 s of being back. "
                        + failure.getMessage(),
                TwoPhaseCommit.UNFINISHED,
                failure);
    }
}
