package dev.ringshard.router;

import java.sql.Connection;
import java.sql.SQLException;
import org.postgresql.PGConnection;
import org.postgresql.jdbc.AutoSave;

/**
 * The driver properties that the router applies to whole statements, since the driver sees only one shard's part.
 *
 * @param autosave {@code autosave} is {@code always}, so an error rolls back only its own statement
 * @param queryTimeoutSeconds the {@code queryTimeout} of a statement that sets none, or 0
 */
public record DriverSettings(boolean autosave, int queryTimeoutSeconds) {

    static DriverSettings readFrom(Connection connection) throws SQLException {
        PGConnection driver = connection.unwrap(PGConnection.class);
        return new DriverSettings(driver.getAutosave() == AutoSave.ALWAYS, driver.getQueryTimeout());
    }
}
