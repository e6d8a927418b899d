package dev.ringshard.routing;

import dev.ringshard.commit.Waiters;
import dev.ringshard.jdbc.UnresponsiveServerException;
import dev.ringshard.router.BorrowedConnection;
import dev.ringshard.router.ShardActivity;
import dev.ringshard.router.View;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/** A connection borrowed from one shard's pool. It is in autocommit mode unless a transaction has joined it. */
final class Link {

    final String shard;
    final Connection connection;
    final ShardActivity activity;
    final BorrowedConnection borrowed;

    /** The next link of the same routing connection. */
    @Nullable
    Link next;

    /** The router's view from before the transaction's snapshot on this shard, or null outside a transaction. */
    @Nullable
    View joinedUnder;

    /** The transaction has done more here than its steps, so it cannot simply start over. */
    boolean used;

    int openStatements;
    int sessionStepsRun;

    /** It stays with the routing connection until that closes. */
    boolean held;

    /** It has session state that must not reach the next borrower. */
    boolean tainted;

    /** A COPY is under way, and the driver would wait for its end before anything else. */
    boolean copying;

    /** A cursor has it, in a transaction of its own. */
    private boolean onLoan;

    /** The connection went on without it during a loan, so it is not used again. */
    private boolean passedOver;

    Link(String shard, BorrowedConnection borrowed, ShardActivity activity) {
        this.shard = shard;
        this.activity = activity;
        this.borrowed = borrowed;
        this.connection = borrowed.connection();
    }

    /** Asks the shard whether anyone waits for a lock of this link's. */
    boolean holdsUpOthers() throws SQLException {
        return (used || held) && !copying && !connection.isClosed() && !hasFailed() && Waiters.behind(connection);
    }

    boolean inTransaction() {
        return joinedUnder != null;
    }

    boolean isIdle() {
        return !inTransaction() && openStatements == 0 && !held && !copying;
    }

    boolean hasFailed() throws SQLException {
        return connection.unwrap(BaseConnection.class).getTransactionState() == TransactionState.FAILED;
    }

    /** Fails its transaction, if it has one, until that rolls back to a savepoint. */
    void fail() throws SQLException {
        if (!inTransaction() || connection.isClosed() || (!copying && hasFailed())) {
            return;
        }
        try {
            if (!copying) {
                Step.of("DO $$BEGIN RAISE 'Ringshard: a statement across shards has failed'; END$$")
                        .run(connection);
            }
        } catch (SQLException wanted) {
            if (connection.isClosed() || hasFailed()) {
                return;
            }
        }
        abort(); // With autosave, the driver has undone that error too.
    }

    void begin(View view) throws SQLException {
        connection.setAutoCommit(false);
        joinedUnder = view;
    }

    void end(boolean commit) throws SQLException {
        joinedUnder = null;
        used = false;
        if (copying) {
            abort();
        }
        try {
            if (commit) {
                connection.commit();
            } else {
                connection.rollback();
            }
        } catch (SQLException e) {
            activity.failed(e);
            throw commit ? UnresponsiveServerException.translateCommitFailure(e) : e;
        } finally {
            // Whatever the outcome, no transaction is left that this could commit.
            if (!connection.isClosed()) {
                connection.setAutoCommit(true);
            }
        }
    }

    /** Gives a cursor the transaction that it needs. A link that later statements depend on stays as it is, and has no cursor. */
    boolean lend() throws SQLException {
        if (!held) {
            onLoan = true;
            connection.setAutoCommit(false);
        }
        return onLoan;
    }

    void endLoan() {
        if (onLoan) {
            onLoan = false;
            try {
                connection.setAutoCommit(true);
            } catch (SQLException e) {
                discard(); // It has only read.
            }
        }
    }

    /** Makes the connection borrow another link to the shard, since this one's session state is wrong. */
    void discard() {
        tainted = true;
        passedOver = true;
    }

    /** Returns whether the connection can use it now. Once it has had to do without it, it never can. */
    boolean isAvailable() {
        passedOver |= onLoan;
        return !passedOver;
    }

    void abort() throws SQLException {
        tainted = true;
        copying = false;
        connection.abort(Runnable::run);
    }

    void release() throws SQLException {
        borrowed.release(tainted || copying);
    }
}
