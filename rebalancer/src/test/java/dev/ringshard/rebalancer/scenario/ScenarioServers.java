package dev.ringshard.rebalancer.scenario;

import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import dev.ringshard.testkit.PostgresServer;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.postgresql.util.PasswordUtil;

/** One PostgreSQL server for each shard name and one for the twin, started on first use and shared between scenarios. */
final class ScenarioServers {

    private static final String ROLE = "ledger";
    private static final String PASSWORD = UUID.randomUUID().toString();

    private final Map<String, PostgresCluster> servers = new HashMap<>();

    /** Creates an empty database that the application's role owns. */
    Database createDatabase(String serverName) throws SQLException {
        if (!servers.containsKey(serverName)) {
            startServer(serverName);
        }
        Database database = getServer(serverName).createDatabase();
        executeAsSuperuser(serverName, "postgres", "ALTER DATABASE %s OWNER TO %s".formatted(database.name(), ROLE));
        return new Database(database.name(), database.url(), ROLE, PASSWORD);
    }

    /** Drops the database, and the settings that the application's role gave itself. */
    void dropDatabase(String serverName, Database database) throws SQLException {
        executeAsSuperuser(serverName, "postgres", "DROP DATABASE %s WITH (FORCE)".formatted(database.name()));
        executeAsSuperuser(serverName, "postgres", "ALTER ROLE %s RESET ALL".formatted(ROLE));
    }

    void executeAsSuperuser(String serverName, String databaseName, String sql) throws SQLException {
        try (Connection connection = getServer(serverName).connectAsSuperuser(databaseName);
                Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    void stopServer(String serverName) {
        servers.remove(serverName).close();
    }

    void stopAll() {
        servers.values().forEach(PostgresCluster::close);
        servers.clear();
    }

    private PostgresServer getServer(String serverName) {
        return servers.get(serverName).server(0);
    }

    private void startServer(String serverName) throws SQLException {
        servers.put(serverName, PostgresCluster.builder().durable(false).start());
        // One SCRAM iteration makes logins quick.
        String verifier =
                PasswordUtil.encodeScramSha256(PASSWORD.toCharArray(), 1, ROLE.getBytes(StandardCharsets.UTF_8));
        executeAsSuperuser(serverName, "postgres", """
                CREATE ROLE %1$s LOGIN PASSWORD '%2$s';
                GRANT SET ON PARAMETER session_replication_role TO %1$s
                """.formatted(ROLE, verifier));
    }
}
