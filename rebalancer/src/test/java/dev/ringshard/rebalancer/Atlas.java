package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.ringshard.jdbc.Sql;
import dev.ringshard.schema.TableSettings;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A cluster with reference tables of many kinds, and one running instance. */
final class Atlas implements AutoCloseable {

    static final String SCHEMA = Sql.resource(Atlas.class, "schemas/reference.sql");
    static final List<String> REFERENCES = List.of("countries", "cities", "categories", "tags", "\"Odd Things\"");

    final TestCluster cluster = new TestCluster(
            Servers.shared().createDatabase(),
            SCHEMA,
            new TableSettings(Map.of("customers", "id", "orders", "customer_id"), REFERENCES, List.of(), Set.of()));
    final Instance app = cluster.startInstance();

    /** Adds shards, and gives them their shares. */
    Atlas spreadOver(String... shards) {
        Stream.of(shards).forEach(cluster::addShard);
        cluster.startRebalancer();
        assertThat(cluster.rebalance().error()).isNull();
        awaitView();
        return this;
    }

    void awaitView() {
        await().pollInterval(Duration.ofMillis(10))
                .until(() -> app.router.view().cluster().revision()
                        == cluster.state().revision());
    }

    long keyOn(String shard) {
        return app.keyOn(shard);
    }

    int run(String sql, Object... values) {
        return app.jdbc.sql(sql).params(values).update();
    }

    /** Returns the failure of a statement that must fail. */
    SQLException failureOf(String sql) {
        return (SQLException) catchThrowable(() -> {
            try (Connection connection = app.dataSource.getConnection()) {
                connection.createStatement().execute(sql);
            }
        });
    }

    List<String> read(String sql, Object... values) {
        return app.jdbc.sql(sql).params(values).query(String.class).list();
    }

    Connection transaction(int isolation) throws SQLException {
        Connection connection = app.dataSource.getConnection();
        connection.setAutoCommit(false);
        connection.setTransactionIsolation(isolation);
        return connection;
    }

    /** Returns every reference row of a shard, as PostgreSQL prints it. */
    List<String> rowsOn(String shard) {
        return cluster.on(shard)
                .sql(REFERENCES.stream()
                        .map(table -> "SELECT t::text FROM " + table + " t")
                        .collect(Collectors.joining(" UNION ALL ", "", " ORDER BY 1")))
                .query(String.class)
                .list();
    }

    void assertAllEqual() {
        List<String> home = rowsOn("home");
        cluster.databases.keySet().stream()
                .skip(1)
                .forEach(shard -> assertThat(rowsOn(shard)).as(shard).isEqualTo(home));
    }

    @Override
    public void close() throws Exception {
        cluster.close();
    }
}
