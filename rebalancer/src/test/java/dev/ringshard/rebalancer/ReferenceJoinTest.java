package dev.ringshard.rebalancer;

import static java.sql.Connection.TRANSACTION_READ_COMMITTED;
import static java.sql.Connection.TRANSACTION_REPEATABLE_READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.cluster.Migrations;
import dev.ringshard.cluster.Provisioner;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.testkit.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ReferenceJoinTest {

    private final Atlas atlas = new Atlas();
    private final TestCluster cluster = atlas.cluster;

    @BeforeEach
    void fill() {
        atlas.run("INSERT INTO countries (code, name) VALUES ('DE', 'Germany'), ('FR', 'France')");
        atlas.run("INSERT INTO categories (id, parent) VALUES (2, 1), (1, NULL)");
    }

    @AfterEach
    void stop() throws Exception {
        atlas.close();
    }

    @Test
    void shardsThatJoinUnderConcurrentWritesMissNone() {
        AtomicBoolean running = new AtomicBoolean(true);
        AtomicLong ids = new AtomicLong();
        List<CompletableFuture<Void>> writers = Stream.of(atlas.app, cluster.startInstance())
                .map(instance -> CompletableFuture.runAsync(
                        () -> {
                            while (running.get()) {
                                long id = ids.incrementAndGet();
                                instance.inTransaction(id, TRANSACTION_READ_COMMITTED, () -> {
                                    instance.jdbc
                                            .sql("INSERT INTO countries (code, name) VALUES (?, ?)")
                                            .params("c" + id, "n" + id)
                                            .update();
                                    return instance.jdbc
                                            .sql("INSERT INTO customers VALUES (?, ?)")
                                            .params(id, "c" + id)
                                            .update();
                                });
                                instance.jdbc
                                        .sql("UPDATE countries SET visits = visits + 1 WHERE code = 'DE'")
                                        .update();
                            }
                        },
                        Threads.named("writer")))
                .toList();
        try {
            await().until(() -> ids.get() > 10);
            atlas.spreadOver("s1", "s2");
        } finally {
            running.set(false);
        }
        writers.forEach(CompletableFuture::join);

        atlas.assertAllEqual();
        cluster.assertNoCopies();
        assertThat(cluster.everywhere("SELECT visits FROM countries WHERE code = 'DE'"))
                .containsOnly(ids.toString());
        assertThat(cluster.everywhere("SELECT code FROM customers JOIN countries ON code = country"))
                .hasSize(ids.intValue());
    }

    @Test
    void aShardWaitsForOpenAndPreparedWritesAndAnOlderSnapshotMustTryAgain() throws SQLException {
        try (Connection open = atlas.transaction(TRANSACTION_READ_COMMITTED)) {
            open.createStatement().execute("INSERT INTO tags VALUES ('open')");
            cluster.addShard("s1");
            await().until(() -> String.valueOf(cluster.state().shard("s1").problem())
                    .contains("while a transaction on shard home holds them"));
            open.commit();
        }
        atlas.cluster.awaitReady("s1");

        try (Connection old = atlas.transaction(TRANSACTION_REPEATABLE_READ);
                Psql psql = Psql.to(cluster.databases.get("home"))) {
            old.createStatement().execute("SELECT FROM audit");
            psql.run("BEGIN; SELECT ringshard.lock_references(); PREPARE TRANSACTION 'join test'");
            cluster.addShard("s2");
            psql.awaitBlocked(1);
            assertThat(cluster.state().shard("s2").ready()).isFalse();
            psql.run("ROLLBACK PREPARED 'join test'");
            atlas.cluster.awaitReady("s2");
            assertThatThrownBy(() -> old.createStatement().execute("DELETE FROM tags"))
                    .isInstanceOfSatisfying(
                            SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("40001"));
        }
        assertThat(cluster.everywhere("SELECT label FROM tags")).containsExactly("open", "open", "open");
    }

    @Test
    void aRouterWithAnOldViewWaitsForTheNewShardAndWritesThere() {
        try (Psql psql = Psql.to(cluster.databases.get("home"))) {
            psql.run("BEGIN; LOCK TABLE ringshard.lease");
            psql.awaitBlocked(1);
            cluster.addShard("s1");
            new Provisioner(cluster.connector, Migrations.NONE).provisionWaiting();
            assertThat(cluster.state().shard("s1").ready()).isTrue();
            assertThat(atlas.app.router.view().cluster().shards()).containsOnlyKeys("home");

            CompletableFuture<Integer> write =
                    CompletableFuture.supplyAsync(() -> atlas.run("INSERT INTO tags VALUES ('late')"));
            await().until(() -> !psql.strings(
                            "SELECT pid FROM pg_locks WHERE relation = 'ringshard.gate'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")
                    .isEmpty());
            psql.run("COMMIT");
            assertThat(write.join()).isEqualTo(1);
        }
        assertThat(cluster.everywhere("SELECT label FROM tags")).containsExactly("late", "late");
    }

    @Test
    void aRemovedShardBlocksNoWriteAndCatchesUpIfItIsPutBack() {
        Database removed = cluster.addShard("s1");
        atlas.cluster.awaitReady("s1");
        cluster.shards.remove("s1");
        try (Psql psql = Psql.to(removed)) {
            psql.run("BEGIN; LOCK TABLE countries, ringshard.reference_state");
            assertThat(atlas.run("DELETE FROM countries WHERE code = 'FR'")).isEqualTo(1);
        }
        cluster.shards.put("s1", null, 1.0);
        atlas.cluster.awaitReady("s1");
        atlas.run("UPDATE countries SET visits = 1");
        atlas.assertAllEqual();
    }

    @Test
    void aNewShardsOwnReferenceRowsAreNeverDeleted() {
        Database used = Servers.shared().createDatabase();
        used.execute(Atlas.SCHEMA + "INSERT INTO countries (code, name) VALUES ('DE', 'Old'), ('JP', 'Japan')");
        cluster.addShard("s1", used);
        await().until(() -> String.valueOf(cluster.state().shard("s1").problem())
                .contains("reference table countries holds rows that home does not have"));
        assertThat(cluster.on("s1")
                        .sql("DELETE FROM countries WHERE code = 'JP'")
                        .update())
                .isEqualTo(1);
        cluster.shards.put("s1", null, 1.0);
        atlas.cluster.awaitReady("s1");
        atlas.assertAllEqual();
    }

    @Test
    void duringAMoveForeignKeysHoldAndACascadeToMovingRowsWaitsForTheEnd() throws SQLException {
        for (int key = 1; key <= 10; key++) {
            atlas.run("INSERT INTO customers VALUES (?, 'DE')", key);
            atlas.run("INSERT INTO orders VALUES (?, 1, 2)", key);
        }
        cluster.addShard("s1");
        Hold verified = new Hold(cluster, Milestone.VERIFIED);
        cluster.startRebalancer();
        Job job = cluster.jobs.start(null, null);
        verified.arrival();

        assertThat(atlas.failureOf("DELETE FROM countries WHERE code = 'DE'").getSQLState())
                .isEqualTo("23503");
        assertThat((Throwable) atlas.failureOf("DELETE FROM categories WHERE id = 2"))
                .hasMessageContaining("cascades to rows of orders that a rebalance is moving");
        try (Connection open = atlas.transaction(TRANSACTION_READ_COMMITTED)) {
            open.createStatement().execute("DELETE FROM countries WHERE code = 'FR'");
            verified.release();
            assertThat(cluster.awaitJob(job, waiting -> waiting.waitingFor() != null || waiting.hasEnded())
                            .hasEnded())
                    .isFalse();
            open.commit();
        }
        assertThat(cluster.awaitEnd(job).error()).isNull();

        assertThat(cluster.everywhere("SELECT id FROM orders")).hasSize(10);
        atlas.run("DELETE FROM categories WHERE id = 2");
        assertThat(cluster.everywhere("SELECT id FROM orders")).isEmpty();
        atlas.assertAllEqual();
    }
}
