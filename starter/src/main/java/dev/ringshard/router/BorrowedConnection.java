package dev.ringshard.router;

import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * A connection with the pool that it is returned to.
 *
 * @param emergency it occupies the last slot of a reserve, so its holder cannot count on a second connection to the shard
 * @param onRelease frees its slot in a reserve, and may run more than once. Null for a connection of the main pool
 */
public record BorrowedConnection(
        Connection connection,
        ShardPool pool,
        boolean emergency,
        @Nullable Runnable onRelease) {

    /** For a connection of a shard's main pool. */
    BorrowedConnection(Connection connection, ShardPool pool) {
        this(connection, pool, false, null);
    }

    public boolean isFromReserve() {
        return onRelease != null;
    }

    /** Returns the connection to its pool, which with {@code evict} closes it. */
    public void release(boolean evict) throws SQLException {
        try {
            if (evict) {
                pool.evictConnection(connection);
            } else {
                connection.close();
            }
        } finally {
            if (onRelease != null) {
                onRelease.run();
            }
        }
    }
}
