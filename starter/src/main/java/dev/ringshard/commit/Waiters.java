package dev.ringshard.commit;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** For a cycle of waits that passes through a pool, which no server can see. */
public final class Waiters {

    private Waiters() {}

    /**
     * Cancels the backends in {@code pids} that have waited 100 ms for a prepared transaction, directly or behind other
     * waiters, and returns their process ids.
     */
    public static List<Integer> cancelBehindPrepared(Connection connection, Set<Integer> pids) throws SQLException {
        // pg_blocking_pids gives 0 for a prepared transaction.
        try (PreparedStatement statement = connection.prepareStatement("""
                WITH RECURSIVE waits AS (
                    SELECT pid, pg_catalog.pg_blocking_pids(pid) AS blockers FROM pg_catalog.pg_locks
                    WHERE NOT granted AND waitstart < now() - interval '100 ms'),
                blocked AS (
                    SELECT pid FROM waits WHERE 0 = ANY (blockers)
                    UNION SELECT waits.pid FROM waits JOIN blocked ON blocked.pid = ANY (waits.blockers))
                SELECT pid FROM blocked WHERE CASE WHEN pid = ANY (?) THEN pg_catalog.pg_cancel_backend(pid) END
                """)) {
            statement.setObject(1, pids.toArray(Integer[]::new));
            ResultSet rows = statement.executeQuery();
            List<Integer> cancelled = new ArrayList<>();
            while (rows.next()) {
                cancelled.add(rows.getInt(1));
            }
            return cancelled;
        }
    }

    /** Returns whether any backend with one of the process ids in {@code pids} waits for a lock. */
    public static boolean includeAny(Connection connection, Set<Integer> pids) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(
                "SELECT FROM pg_catalog.pg_locks WHERE NOT granted AND pid = ANY (?) LIMIT 1")) {
            statement.setObject(1, pids.toArray(Integer[]::new));
            return statement.executeQuery().next();
        }
    }

    /** Returns whether another session waits for a lock that the connection holds. */
    public static boolean behind(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery("""
                        SELECT FROM pg_catalog.pg_locks
                        WHERE NOT granted AND pg_catalog.pg_backend_pid() = ANY (pg_catalog.pg_blocking_pids(pid)) LIMIT 1
                        """)) {
            return rows.next();
        }
    }
}
