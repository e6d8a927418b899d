package dev.ringshard.jdbc;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import javax.sql.DataSource;
import org.postgresql.PGConnection;

/** Refuses a pooler that shares server sessions between clients, where settings, advisory locks and LISTEN would stray. */
public final class Poolers {

    private static final int ROUNDS = 12;

    /** The true process ids of the connections that go through a pooler. */
    private static final Map<PGConnection, Integer> POOLED = Collections.synchronizedMap(new WeakHashMap<>());

    private Poolers() {}

    /** Leaves nothing behind on the server, so it comes before any other statement. */
    public static void requireOwnSession(Connection connection, DataSource sameDatabase) throws SQLException {
        int own = backendOf(connection);
        // A pooler makes up the process id that it announces. One in session mode does too, and is welcome.
        if (own == connection.unwrap(PGConnection.class).getBackendPID()) {
            return;
        }
        try (Connection second = sameDatabase.getConnection()) {
            int other = backendOf(second);
            for (int round = 0; round < ROUNDS; round++) {
                // Uneven turns, so that a pooler that deals its sessions in rotation cannot seem to keep them apart.
                if (own == other || backendOf(connection) != own || (round % 2 == 1 && backendOf(second) != other)) {
                    throw new SQLException(
                            "its URL leads to a pooler in transaction or statement mode, such as PgBouncer. Ringshard needs"
                                    + " session settings, advisory locks and LISTEN. Connect to PostgreSQL directly, or"
                                    + " set pool_mode = session.",
                            "0A000");
                }
            }
        }
        POOLED.put(connection.unwrap(PGConnection.class), own);
    }

    /** Returns the process id of a connection that has passed {@link #requireOwnSession}, without asking the server. */
    public static int backendPid(Connection connection) throws SQLException {
        PGConnection driver = connection.unwrap(PGConnection.class);
        return POOLED.getOrDefault(driver, driver.getBackendPID());
    }

    private static int backendOf(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("SELECT pg_catalog.pg_backend_pid()")) {
            row.next();
            return row.getInt(1);
        }
    }
}
