package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.router.Router;
import dev.ringshard.spring.PolledGauges;
import dev.ringshard.testkit.PostgresCluster;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.health.actuate.endpoint.HealthDescriptor;
import org.springframework.boot.health.actuate.endpoint.HealthEndpoint;
import org.springframework.boot.health.actuate.endpoint.IndicatedHealthDescriptor;
import org.springframework.boot.health.contributor.Status;

/** Home and s1 have a server each, and s2 is on the shared one. No borrower's wait for a pool would end in time. */
@Timeout(120)
class OutageTest {

    private static PostgresCluster servers;
    private static Cluster cluster;

    @BeforeAll
    static void found() {
        servers = PostgresCluster.start(2);
        cluster = new Cluster(List.of(
                servers.server(0).createDatabase(),
                servers.server(1).createDatabase(),
                Cluster.SERVER.createDatabase()));
        shop().start().close();
    }

    @AfterAll
    static void stop() {
        servers.close();
    }

    private static App.Builder shop() {
        return cluster.app()
                .shop()
                .property("ringshard.lease", "1s")
                .property("management.endpoints.web.exposure.include", "health")
                .property("management.endpoint.health.group.readiness.include", "readinessState,db,ringshard")
                .property(PolledGauges.ENABLED, true)
                .property(
                        "spring.datasource.hikari.connection-timeout",
                        Duration.ofHours(1).toMillis());
    }

    @Test
    void theApplicationStartsWithAShardDownWhoseKeysFailAtOnceAndRecover() {
        servers.server(1).kill();
        Starts.assertRefused(
                shop().migration("V2__more.sql", "CREATE TABLE more ()"),
                "needs every shard. Shard s1",
                "Bring that shard back");
        try (App app = shop().start()) {
            assertOnlyDown(app, "s1");
            servers.server(1).restart();
            awaitRecovery(app, "s1");
        }
    }

    @ParameterizedTest
    @CsvSource({"s1, 1", "home, 0"})
    void theOthersServeWhileAShardIsDown(String shard, int server) {
        try (App app = shop().start()) {
            cluster.names().forEach(each -> order(app, each));
            servers.server(server).kill();
            if (shard.equals("home")) {
                await().until(() -> !app.bean(Router.class).view().isLeased());
            }
            assertOnlyDown(app, shard);
            assertThat(app.shards()
                            .call(
                                    app.keyOn("s2"),
                                    () -> app.jdbc()
                                            .sql("SELECT min(customer_id) FROM orders")
                                            .query(Long.class)
                                            .single()))
                    .as("a statement that is new to the router")
                    .isEqualTo(app.keyOn("s2"));
            servers.server(server).restart();
            awaitRecovery(app, shard);
        }
    }

    @Test
    void aHomeThatDoesNotAnswerLeavesTheInstanceUpAlsoBesideASecondDataSource() {
        try (App app = shop().property("spring.datasource.hikari.maximum-pool-size", 1)
                .with(context -> context.registerBean(
                        "reports",
                        DataSource.class,
                        () -> cluster.database("s2").dataSource()))
                .start()) {
            HealthEndpoint health = app.bean(HealthEndpoint.class);
            app.transactions().executeWithoutResult(status -> {
                order(app, "home"); // The check would wait an hour for this connection.
                assertThat(health.healthForPath("db", "dataSource").getStatus().getCode())
                        .isEqualTo("DEGRADED");
                assertThat(health.health().getStatus()).isEqualTo(Status.UP);
            });
            await().until(() ->
                    health.healthForPath("db", "dataSource").getStatus().equals(Status.UP));
        }
    }

    @Test
    void aBusyPoolIsWaitedForUntilItsTimeout() {
        try (App app = shop().property("spring.datasource.hikari.maximum-pool-size", 1)
                .property("spring.datasource.hikari.connection-timeout", 1200)
                .start()) {
            app.transactions().executeWithoutResult(status -> {
                order(app, "s2");
                assertThatThrownBy(CompletableFuture.runAsync(() -> order(app, "s2"))::join)
                        .hasStackTraceContaining("Shard s2 had no connection free");
            });
        }
    }

    private static void assertOnlyDown(App app, String down) {
        // The first may get a connection that died with the server.
        await().untilAsserted(() -> assertThatThrownBy(() -> order(app, down))
                .hasStackTraceContaining("Shard " + down + " cannot be reached"));
        cluster.names().stream()
                .filter(shard -> !shard.equals(down))
                .forEach(shard -> assertThat(order(app, shard)).isOne());

        HealthEndpoint health = app.bean(HealthEndpoint.class);
        await().untilAsserted(() -> assertThat(health.healthForPath("ringshard"))
                .isInstanceOfSatisfying(IndicatedHealthDescriptor.class, shards -> {
                    assertThat(shards.getStatus().getCode()).isEqualTo("DEGRADED");
                    assertThat(shards.getDetails()).containsOnlyKeys(cluster.names());
                    assertThat(shards.getDetails().get(down).toString()).contains("DOWN");
                    assertThat(shards.getDetails().get("s2")).isEqualTo(Map.of("status", "UP"));
                }));
        assertThat(List.of(health.health(), health.healthForPath("readiness"), health.healthForPath("liveness")))
                .extracting(HealthDescriptor::getStatus)
                .containsOnly(Status.UP);
        assertThat(app.bean(MeterRegistry.class)
                        .get("ringshard.errors")
                        .tags("shard", down, "kind", "unavailable")
                        .functionCounter()
                        .count())
                .isPositive();
    }

    private static void awaitRecovery(App app, String shard) {
        await().atMost(Duration.ofSeconds(30)).ignoreExceptions().until(() -> order(app, shard) == 1);
        await().until(() -> app.bean(HealthEndpoint.class)
                .healthForPath("ringshard")
                .getStatus()
                .equals(Status.UP));
    }

    private static int order(App app, String shard) {
        long key = app.keyOn(shard);
        return app.shards()
                .call(
                        key,
                        () -> app.jdbc()
                                .sql("INSERT INTO orders (customer_id) VALUES (?)")
                                .param(key)
                                .update());
    }
}
