package dev.ringshard.benchmarks.race;

import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;

/** Lends connections to work, and takes them back. */
public final class Connections {
    /** What is done with a connection. */
    public interface Work {
        void run(Connection connection) throws SQLException;
    }

    private Connections() {}

    public static void use(DataSource source, Work work) {
        try (Connection connection = source.getConnection()) {
            work.run(connection);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }
}
