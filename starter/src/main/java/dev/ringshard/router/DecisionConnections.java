package dev.ringshard.router;

import dev.ringshard.commit.TwoPhaseCommit;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import java.sql.SQLException;
import java.util.Map;

/** Connections to home for commit decisions: from its pool, its reserve or, if both are full, the shared connection. */
final class DecisionConnections implements TwoPhaseCommit.HomePool, Borrower {

    private final Connector connector;
    private final Pools pools;

    DecisionConnections(Connector connector, Pools pools) {
        this.connector = connector;
        this.pools = pools;
    }

    @Override
    public void runInTransaction(Session.Work<Boolean> work) throws SQLException {
        BorrowedConnection borrowed = pools.getReserveAllocator().tryBorrow(pools.of(Connector.HOME), this);
        if (borrowed == null) {
            runOnSharedConnection(work);
            return;
        }
        try {
            borrowed.connection().setAutoCommit(false);
            work.on(borrowed.connection());
        } finally {
            try {
                borrowed.release(false);
            } catch (SQLException e) {
                // The pool has dropped the connection, which does not change the outcome of work.
            }
        }
    }

    private void runOnSharedConnection(Session.Work<Boolean> work) throws SQLException {
        try (Session home = connector.openSharedHome()) {
            home.transaction("", () -> home.jdbc(work));
        } catch (ShardException e) {
            throw e.toSqlException();
        }
    }

    @Override
    public void requireActive() {}

    @Override
    public boolean blocksOtherSessions() {
        return false;
    }

    @Override
    public Map<String, Integer> getBackendPids() {
        return Map.of();
    }
}
