package dev.ringshard;

import static dev.ringshard.Starts.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.jdbc.Threads;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FirstStartTest {

    private static final String OWNERS =
            "SELECT shard FROM ringshard.ring JOIN ringshard.cluster ON version = ring_version ORDER BY 1";

    @Test
    void aDatabaseWithRowsIsAdoptedAndKeepsThemAll() {
        Cluster cluster = Cluster.of(2);
        cluster.database("home").execute(App.SHOP + "INSERT INTO orders (customer_id) SELECT generate_series(1, 50)");
        try (App app = cluster.app()
                .shop()
                .property("spring.flyway.baseline-on-migrate", true)
                .start()) {
            assertThat(cluster.on("home").sql(OWNERS).query(String.class).list())
                    .containsExactly("home");
            for (long key = 1; key <= 50; key++) {
                long customer = key;
                assertThat(app.shards()
                                .call(
                                        key,
                                        () -> app.jdbc()
                                                .sql("INSERT INTO orders (customer_id) VALUES (?) RETURNING id")
                                                .param(customer)
                                                .query(Long.class)
                                                .single()))
                        .isEqualTo(50 + key);
            }
        }
        assertThat(cluster.everywhere("SELECT count(*) FROM orders")).containsExactly("home:100", "s1:0");
    }

    @Test
    void oneThatFailedHalfWayIsRepeatedWithOtherTablesAndShardNames() {
        Cluster cluster = Cluster.of(3);
        cluster.database("s2").execute("CREATE TABLE stray ()");
        App.Builder app = cluster.app().shop();
        assertRefused(app, "Flyway failed on shard s2", "start again");

        app.property("ringshard.shards.s2.url", null)
                .property("ringshard.shards.s1.url", null)
                .property("ringshard.shards.east.url", cluster.database("s1").url())
                .table("customers", null);
        app.start().close();

        try (App again = app.start()) {
            assertThat(cluster.on("home").sql(OWNERS).query(String.class).list())
                    .containsExactly("east", "home");
            long key = again.keyOn("east");
            again.jdbc()
                    .sql("INSERT INTO customers VALUES (?, 'unsharded')")
                    .param(key)
                    .update();
            again.shards()
                    .run(
                            key,
                            () -> again.jdbc()
                                    .sql("INSERT INTO orders (customer_id, note) VALUES (?, 'sharded')")
                                    .param(key)
                                    .update());
        }
        assertThat(cluster.on("home")
                        .sql("SELECT name FROM customers")
                        .query(String.class)
                        .list())
                .containsExactly("unsharded");
        assertThat(cluster.on("s1")
                        .sql("SELECT note FROM orders")
                        .query(String.class)
                        .list())
                .containsExactly("sharded");
    }

    @Test
    void instancesThatStartTogetherMigrateEachShardOnce() {
        Cluster cluster = Cluster.of(2);
        App.Builder app = cluster.app().shop().property("spring.flyway.postgresql.transactional-lock", false);
        startTogether(app);
        startTogether(app.migration("V2__index.sql", "CREATE INDEX CONCURRENTLY by_customer ON orders (customer_id)"));

        assertThat(cluster.everywhere("SELECT version FROM flyway_schema_history ORDER BY 1"))
                .containsExactly("home:1", "home:2", "s1:1", "s1:2");
        assertThat(cluster.everywhere("SELECT indisvalid FROM pg_index WHERE indexrelid = 'by_customer'::regclass"))
                .containsExactly("home:t", "s1:t");
    }

    private static void startTogether(App.Builder builder) {
        List<CompletableFuture<Long>> starts = Stream.generate(() -> CompletableFuture.supplyAsync(
                        () -> {
                            try (App app = builder.start()) {
                                return app.keyOn("s1");
                            }
                        },
                        Threads.named("instance")))
                .limit(3)
                .toList();
        assertThat(starts.stream().map(CompletableFuture::join).distinct()).hasSize(1);
    }
}
