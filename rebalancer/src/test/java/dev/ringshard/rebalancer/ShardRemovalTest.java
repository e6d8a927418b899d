package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.jdbc.Threads;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.router.ShardPool;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Work that is in flight when a job removes shard s2 from the catalog. */
@Timeout(120)
class ShardRemovalTest {

    /** More than one fetch of 1,000 rows on each shard. */
    private static final int CUSTOMER_COUNT = 4500;

    private static final String ORDERED_SCAN = "SELECT id FROM customers ORDER BY id";

    @Test
    void workThatBeganBeforeTheRemovalFinishesAndThenTheShardsConnectionsAreClosed() throws Exception {
        try (Atlas atlas = new Atlas()) {
            atlas.cluster
                    .on("home")
                    .sql("INSERT INTO customers (id) SELECT generate_series(1, ?)")
                    .param(CUSTOMER_COUNT)
                    .update();
            atlas.spreadOver("s1", "s2");
            ShardPool removedPool = atlas.app.router.pools().of("s2");
            Connection streamingConnection = atlas.cluster.closing(atlas.app.dataSource.getConnection());
            ResultSet streamedRows = streamingConnection.createStatement().executeQuery(ORDERED_SCAN);
            Connection report = atlas.cluster.closing(atlas.transaction(Connection.TRANSACTION_REPEATABLE_READ));
            ResultSet reportRows = report.createStatement().executeQuery(ORDERED_SCAN);

            // After the hand-over s2 owns nothing, and still takes reference writes until the job ends.
            Hold cleanUp = new Hold(atlas.cluster, Milestone.CLEANING);
            atlas.cluster.shards.remove("s2");
            var job = atlas.cluster.jobs.start(null, null);
            cleanUp.arrival();
            Connection referenceWriter =
                    atlas.cluster.closing(atlas.transaction(Connection.TRANSACTION_READ_COMMITTED));
            referenceWriter.createStatement().execute("INSERT INTO countries (code, name) VALUES ('zz', 'Z')");
            cleanUp.release();
            assertThat(atlas.cluster.awaitEnd(job).error()).isNull();
            atlas.awaitView();
            assertThat(atlas.app.router.view().cluster().shards()).containsOnlyKeys("home", "s1");

            assertAllCustomers(streamedRows);
            assertAllCustomers(reportRows);
            referenceWriter.commit();
            report.commit();
            for (String shard : List.of("home", "s1")) {
                assertThat(atlas.cluster
                                .on(shard)
                                .sql("SELECT code FROM countries WHERE code = 'zz'")
                                .query(String.class)
                                .list())
                        .containsExactly("zz");
            }
            for (Connection connection : List.of(streamingConnection, report, referenceWriter)) {
                connection.close();
            }
            await().until(removedPool::isClosed);
        }
    }

    @Test
    void aFanOutThatWaitsForAnotherPoolDuringTheRemovalGivesAllRows() throws Exception {
        try (Atlas atlas = new Atlas()) {
            atlas.cluster
                    .on("home")
                    .sql("INSERT INTO customers (id) SELECT generate_series(1, ?)")
                    .param(CUSTOMER_COUNT)
                    .update();
            atlas.spreadOver("s1", "s2");
            ShardPool removedPool = atlas.app.router.pools().of("s2");
            ShardPool homePool = atlas.app.router.pools().of("home");
            homePool.setConnectionTimeout(60_000);
            Hold verified = new Hold(atlas.cluster, Milestone.VERIFIED);
            atlas.cluster.shards.remove("s2");
            var job = atlas.cluster.jobs.start(null, null);
            verified.arrival();
            atlas.awaitView();
            List<Connection> homeConnections = new ArrayList<>();
            while (homeConnections.size() < homePool.getMaximumPoolSize()) {
                homeConnections.add(homePool.getConnection());
            }
            CompletableFuture<List<String>> fanOut =
                    Threads.named("test").submitCompletable(() -> atlas.read("SELECT count(*) FROM customers"));
            await().until(() -> homePool.getHikariPoolMXBean().getThreadsAwaitingConnection() > 0);

            verified.release();
            assertThat(atlas.cluster.awaitEnd(job).error()).isNull();
            await().until(removedPool::isClosed);
            for (Connection connection : homeConnections) {
                connection.close();
            }

            assertThat(fanOut.join()).containsExactly(String.valueOf(CUSTOMER_COUNT));
        }
    }

    private static void assertAllCustomers(ResultSet rows) throws SQLException {
        List<Long> ids = new ArrayList<>();
        while (rows.next()) {
            ids.add(rows.getLong(1));
        }
        assertThat(ids)
                .isEqualTo(LongStream.rangeClosed(1, CUSTOMER_COUNT).boxed().toList());
    }
}
