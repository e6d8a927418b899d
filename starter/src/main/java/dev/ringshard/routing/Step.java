package dev.ringshard.routing;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;

/** Something that must be done on each shard's connection alike, such as a setting or a savepoint. */
interface Step {

    void run(Connection connection) throws SQLException;

    /** Returns a step that repeats a call, with the values that it has now. */
    static Step of(Call call) {
        if (call.parameters() == null) {
            return of(call.sql());
        }
        Parameters values = call.parameters().copy();
        return connection -> {
            try (PreparedStatement statement = connection.prepareStatement(call.sql())) {
                values.bind(statement);
                statement.execute();
            }
        };
    }

    static Step of(String sql) {
        return connection -> {
            try (Statement statement = connection.createStatement()) {
                statement.execute(sql);
            }
        };
    }
}
