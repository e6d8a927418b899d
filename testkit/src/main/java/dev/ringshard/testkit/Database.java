package dev.ringshard.testkit;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import javax.sql.DataSource;
import org.postgresql.ds.PGSimpleDataSource;

/** A database and the login of its owner. The JDBC URL has no credentials and no query string. */
public record Database(String name, String url, String username, String password) {

    public Connection connect() throws SQLException {
        return dataSource().getConnection();
    }

    /** Returns a data source without a pool. */
    public DataSource dataSource() {
        PGSimpleDataSource source = new PGSimpleDataSource();
        source.setUrl(url);
        source.setUser(username);
        source.setPassword(password);
        return source;
    }

    /**
     * Runs one or several statements on a new connection.
     *
     * @throws TestkitException with the {@link SQLException} as its cause
     */
    public void execute(String sql) {
        try (Connection connection = connect();
                Statement statement = connection.createStatement()) {
            statement.execute(sql);
        } catch (SQLException e) {
            throw new TestkitException("SQL failed on " + this, e);
        }
    }

    @Override
    public String toString() {
        return url + " as " + username;
    }
}
