package dev.ringshard.routing;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.postgresql.PGStatement;

/** Prepares a statement on a shard's connection in the way that the application asked for. */
interface Preparer {
    PreparedStatement prepare(Connection shard, String sql) throws SQLException;

    /**
     * Returns a preparer whose statements are never prepared on the server, as the driver treats a plain statement. A
     * statement that is switches to binary transfer, which changes what {@code getString} returns.
     */
    default Preparer withoutServerPreparation() {
        return (shard, sql) -> {
            // The driver caches by text, and would reuse what a PreparedStatement with the same text has prepared.
            PreparedStatement statement = prepare(shard, "/* unprepared */ " + sql);
            statement.unwrap(PGStatement.class).setPrepareThreshold(0);
            return statement;
        };
    }
}
