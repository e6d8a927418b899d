package dev.ringshard.routing;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** What the application has set on a statement, kept for whichever shard comes to run it. -1 means not set. */
final class StatementOptions {

    int fetchSize = -1;
    int fetchDirection = ResultSet.FETCH_FORWARD;
    long maxRows;
    int maxFieldSize;
    int queryTimeout = -1;
    boolean escapeProcessing = true;
    boolean closeOnCompletion;

    @Nullable
    Boolean poolable;

    void applyTo(Statement statement) throws SQLException {
        if (fetchSize >= 0) {
            statement.setFetchSize(fetchSize);
        }
        if (queryTimeout >= 0) {
            statement.setQueryTimeout(0); // StatementDeadline enforces it.
        }
        if (poolable != null) {
            statement.setPoolable(poolable);
        }
        statement.setFetchDirection(fetchDirection);
        statement.setMaxRows((int) Math.min(maxRows, Integer.MAX_VALUE));
        statement.setMaxFieldSize(maxFieldSize);
        statement.setEscapeProcessing(escapeProcessing);
    }
}
