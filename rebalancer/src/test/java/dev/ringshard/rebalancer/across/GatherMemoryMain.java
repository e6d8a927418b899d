package dev.ringshard.rebalancer.across;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariConfig;
import dev.ringshard.StatementRefusedException;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Login;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.rebalancer.Instance;
import dev.ringshard.routing.RoutingDataSource;
import dev.ringshard.schema.TableSettings;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.util.unit.DataSize;

/** The child JVM of {@link ResourceBoundsTest}. A failed assertion makes its exit code 1. */
final class GatherMemoryMain {
    /** It gathers all 58 MB of the table. */
    static final String DIGEST_SQL = "SELECT md5(string_agg(body, '' ORDER BY k)) FROM documents";

    private static final ExecutorService EXECUTOR =
            Executors.newCachedThreadPool(Thread.ofPlatform().daemon().factory());

    private GatherMemoryMain() {}

    public static void main(String[] arguments) throws Exception {
        Connector connector = new Connector(
                new Login(
                        ShardUrl.parse(System.getenv("URL"), "home"),
                        System.getenv("USERNAME"),
                        System.getenv("PASSWORD")),
                Map.of(),
                new Properties());
        try (Instance instance = new Instance(
                connector,
                Migrations.NONE,
                new TableSettings(ResourceBoundsTest.KEYS, List.of()),
                List.of(Shard.wanted("home", connector.homeUrl(), 1)),
                Duration.ofSeconds(10))) {
            checkGatherAboveBudgetIsRefused(instance);
            checkWaitingGatherTimesOut(instance, connector);
            checkConcurrentGathersSucceed(instance, arguments[0]);
        }
    }

    private static void checkGatherAboveBudgetIsRefused(Instance instance) {
        JdbcClient jdbc = JdbcClient.create(new RoutingDataSource(
                () -> instance.router, instance.shards, new HikariConfig(), DataSize.ofMegabytes(512)));

        assertThatThrownBy(() -> jdbc.sql(
                                "SELECT md5(string_agg(body, '' ORDER BY k, n)) FROM documents, generate_series(1, 2) n")
                        .query(String.class)
                        .single())
                .rootCause()
                .isInstanceOf(StatementRefusedException.class)
                .hasMessageContaining("-Xmx");
    }

    /** The first statement holds its gathered rows while its final query sleeps. */
    private static void checkWaitingGatherTimesOut(Instance instance, Connector connector) throws Exception {
        try (Session home = connector.openHome();
                Connection holderConnection = instance.dataSource.getConnection();
                Connection waiterConnection = instance.dataSource.getConnection();
                Statement holding = holderConnection.createStatement();
                Statement waiting = waiterConnection.createStatement()) {
            Future<Boolean> holder = EXECUTOR.submit(
                    () -> holding.execute(
                            "SELECT pg_sleep(length(string_agg(body, '' ORDER BY k))), (SELECT count(*) FROM settings) FROM documents"));
            await().atMost(Duration.ofSeconds(30))
                    .until(
                            () -> holder.isDone()
                                    ? holder.get()
                                    : home.hasRow(
                                            "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"));
            waiting.setQueryTimeout(2);

            assertThat(queryString(instance, "SELECT string_agg(k::text, ',' ORDER BY k) FROM documents WHERE k < 4"))
                    .isEqualTo("1,2,3");
            assertThatThrownBy(() -> waiting.executeQuery(DIGEST_SQL))
                    .isInstanceOfSatisfying(
                            SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("57014"));

            holding.cancel();
            assertThatThrownBy(holder::get).hasCauseInstanceOf(SQLException.class);
        }
    }

    /** Each statement stays open, which must not keep its gathered rows in the heap. */
    private static void checkConcurrentGathersSucceed(Instance instance, String expectedDigest) throws Exception {
        Callable<Statement> gather = () -> {
            Statement statement = instance.dataSource.getConnection().createStatement();
            statement.execute(DIGEST_SQL);
            return statement;
        };
        for (Future<Statement> future : EXECUTOR.invokeAll(Collections.nCopies(4, gather))) {
            assertThat(future.get().getResultSet().next()).isTrue();
            assertThat(future.get().getResultSet().getString(1)).isEqualTo(expectedDigest);
        }
    }

    private static String queryString(Instance instance, String sql) {
        return instance.jdbc.sql(sql).query((row, n) -> row.getString(1)).single();
    }
}
