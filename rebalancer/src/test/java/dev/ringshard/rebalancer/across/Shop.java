package dev.ringshard.rebalancer.across;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.ringshard.rebalancer.Instance;
import dev.ringshard.rebalancer.Servers;
import dev.ringshard.rebalancer.TestCluster;
import dev.ringshard.routing.RoutingDataSource;
import dev.ringshard.testkit.Database;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.util.unit.DataSize;

/** The rows of the cases in one plain database, and in a cluster that starts as a copy of it. */
final class Shop implements AutoCloseable {
    static final List<String> TABLES = List.of("customers", "orders", "invoices", "lines", "odds", "products");

    private static final List<String> SCRIPTS = Stream.of(
                    Case.SHARED.resolve("shop.sql"), Case.SHARED.resolve("more.sql"), Case.OWN.resolve("odd.sql"))
            .map(Case::read)
            .toList();

    static final DataSource PLAIN = plain();

    final TestCluster cluster;
    final Instance instance;

    /** The shards are filled by a job. */
    Shop(String... shards) {
        cluster = new TestCluster(
                SCRIPTS.stream()
                        .map(script -> script.substring(0, script.indexOf("\nINSERT")))
                        .collect(Collectors.joining("\n")),
                Stream.of("customers", "orders", "invoices", "lines", "odds", "\"Notes\"")
                        .collect(Collectors.toMap(table -> table, table -> "customer_id")));
        SCRIPTS.forEach(script -> cluster.databases.get("home").execute(script.substring(script.indexOf("\nINSERT"))));
        instance = cluster.startInstance();
        cluster.startRebalancer();
        Arrays.stream(shards).forEach(cluster::addShard);
        assertThat(cluster.rebalance().state()).hasToString("DONE");
        await().until(() -> !instance.router.view().cluster().copying());
    }

    private static DataSource plain() {
        Database database = Servers.shared().createDatabase();
        SCRIPTS.forEach(database::execute);
        HikariDataSource pool = new HikariDataSource();
        pool.setDataSource(database.dataSource());
        pool.setMaximumPoolSize(1);
        return pool;
    }

    /** Returns a way in whose statements may gather only so much. */
    DataSource limitedTo(DataSize limit) {
        return new RoutingDataSource(() -> instance.router, instance.shards, new HikariConfig(), limit);
    }

    void assertSame(Case each, boolean autoCommit) {
        List<String> expected = each.on(PLAIN, autoCommit);
        assertThat(expected.getFirst().matches("\\d\\w{4}"))
                .as("whether one database gives %s for %s", expected.getFirst(), each.sql())
                .isEqualTo(each.kind().equals("E"));
        assertThat(each.on(instance.dataSource, autoCommit)).as(each.sql()).isEqualTo(expected);
    }

    @Override
    public void close() throws Exception {
        cluster.close();
    }
}
