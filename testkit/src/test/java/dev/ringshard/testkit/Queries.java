package dev.ringshard.testkit;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

final class Queries {

    private Queries() {}

    static String value(Database database, String sql) throws SQLException {
        try (Connection connection = database.connect()) {
            return value(connection, sql);
        }
    }

    static String value(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(sql)) {
            rows.next();
            return rows.getString(1);
        }
    }

    static Path folderOf(PostgresServer server) throws SQLException {
        try (Connection connection = server.connectAsSuperuser("postgres")) {
            return Path.of(value(connection, "show data_directory")).getParent();
        }
    }
}
