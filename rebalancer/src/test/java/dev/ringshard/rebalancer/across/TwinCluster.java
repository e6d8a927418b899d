package dev.ringshard.rebalancer.across;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Login;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.rebalancer.Instance;
import dev.ringshard.rebalancer.Servers;
import dev.ringshard.rebalancer.TestCluster;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.testkit.Database;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;

/** Three shards and an unsharded database with the same 30 accounts, for clients with any driver properties. */
final class TwinCluster implements AutoCloseable {

    private static final String SCHEMA = """
            CREATE TABLE currencies (code text PRIMARY KEY);
            CREATE TABLE accounts (
                id bigint PRIMARY KEY, number serial UNIQUE, balance int CHECK (balance >= 0), rate float8, name text,
                opened date, currency text REFERENCES currencies, parent int, UNIQUE (id, number),
                FOREIGN KEY (id, parent) REFERENCES accounts (id, number) DEFERRABLE INITIALLY DEFERRED);
            """;
    private static final String ROWS = """
            INSERT INTO currencies VALUES ('EUR'), ('USD');
            INSERT INTO accounts (id, balance, rate, name, opened, currency)
            SELECT g, 100 + g, g * 1e7, 'name ' || g % 4, date '2027-01-01' + g, CASE WHEN g = 6 THEN 'USD' END
            FROM generate_series(1, 30) g;
            """;
    private static final TableSettings TABLES =
            new TableSettings(Map.of("accounts", "id"), List.of("currencies"), List.of(), Set.of());

    final TestCluster cluster = new TestCluster(Servers.shared().createDatabase(), SCHEMA, TABLES);
    private final Database twin = Servers.shared().createDatabase();

    TwinCluster() {
        twin.execute(SCHEMA + ROWS);
        cluster.databases.get("home").execute(ROWS);
        try (Instance _ = startInstance("")) {
            cluster.startRebalancer();
            cluster.addShard("s1");
            cluster.addShard("s2");
            assertThat(cluster.rebalance().state()).hasToString("DONE");
        }
    }

    /** {@code urlParameters} is a query string such as {@code autosave=always}. The caller closes the instance. */
    Instance startInstance(String urlParameters) {
        Database home = cluster.databases.get("home");
        ShardUrl url = ShardUrl.parse(appendParameters(home, urlParameters), "home");
        Connector connector =
                new Connector(new Login(url, home.username(), home.password()), Map.of(), new Properties());
        return new Instance(
                connector,
                Migrations.NONE,
                TABLES,
                List.of(Shard.wanted("home", cluster.connector.homeUrl(), 1)),
                Duration.ofSeconds(10));
    }

    HikariDataSource openTwinPool(String urlParameters) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(appendParameters(twin, urlParameters));
        pool.setUsername(twin.username());
        pool.setPassword(twin.password());
        pool.setMaximumPoolSize(1);
        return pool;
    }

    private static String appendParameters(Database database, String urlParameters) {
        return urlParameters.isEmpty() ? database.url() : database.url() + "?" + urlParameters;
    }

    @Override
    public void close() throws Exception {
        cluster.close();
    }
}
