package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.spring.PolledGauges;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;

/** Sequence blocks while two instances are running, and the blocks that an earlier release left. */
class SequenceRenewalTest {

    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final Cluster CLUSTER = Cluster.of(2);

    @AutoClose
    private static App first;

    @AutoClose
    private static App second;

    @BeforeAll
    static void startInstances() {
        App.Builder builder = CLUSTER.app()
                .table("things", "owner")
                .table("limited", "owner")
                .schema("""
                        CREATE TABLE things (owner bigint, id smallserial UNIQUE, big bigserial);
                        CREATE TABLE limited (owner bigint, id int GENERATED ALWAYS AS IDENTITY (MAXVALUE 100));
                        CREATE SEQUENCE standalone
                        """)
                .property(PolledGauges.ENABLED, null);
        first = builder.start();
        second = builder.start();
    }

    @Test
    void blocksAreRenewedWhileBothInstancesInsert() {
        long key = first.keyOn("s1");
        long rowsPerInstance = readBound(CLUSTER, "s1", "seqmax - seqmin", "things_id_seq");
        List<CompletableFuture<Void>> writers = Stream.of(first, second)
                .map(app -> CompletableFuture.runAsync(
                        () -> LongStream.range(0, rowsPerInstance).forEach(_ -> {
                            // The monitor polls, so the writers must not outrun it on a busy machine.
                            await().atMost(TIMEOUT)
                                    .pollInSameThread()
                                    .pollDelay(Duration.ZERO)
                                    .until(() -> readRemainingCount(app, key) > 50);
                            app.jdbc()
                                    .sql("INSERT INTO things (owner) VALUES (?)")
                                    .param(key)
                                    .update();
                        }),
                        Thread::startVirtualThread))
                .toList();
        writers.forEach(CompletableFuture::join);

        assertThat(CLUSTER.everywhere("SELECT count(DISTINCT id) FROM things"))
                .containsExactly("home:0", "s1:" + 2 * rowsPerInstance);
        assertThat(CLUSTER.on("home")
                        .sql(
                                "SELECT count(*) FROM ringshard.sequence_block WHERE sequence_name = 'public.things_id_seq'")
                        .query(Integer.class)
                        .single())
                .as("the first two blocks, and each renewal once")
                .isBetween(4, 5);
        long highest = readBound(CLUSTER, "s1", "seqmax", "things_id_seq");
        await().atMost(TIMEOUT)
                .untilAsserted(
                        () -> assertThat(CLUSTER.everywhere("""
                        SELECT max((s ->> 'highest')::int8) FROM ringshard.witness, jsonb_array_elements(summary -> 'sequences') s
                        WHERE s ->> 'name' = 'public.things_id_seq'
                        """)).containsExactly("home:" + highest, "s1:" + highest));
    }

    @Test
    void anExhaustedBlockShowsInHealthAndInTheMeterUntilItsLimitIsRaised() {
        // The sequence has no room for another block.
        CLUSTER.on("home").sql("""
                INSERT INTO ringshard.sequence_block VALUES ('public.limited_id_seq', NULL, 99, 100, 100)
                """).update();
        CLUSTER.database("s1")
                .execute(
                        "SELECT setval(seqrelid, seqmax) FROM pg_sequence WHERE seqrelid = 'limited_id_seq'::regclass");

        await().atMost(TIMEOUT).ignoreExceptions().untilAsserted(() -> {
            assertThat(readHealth().getStatus().getCode()).isEqualTo("DEGRADED");
            assertThat(readHealth().getDetails().get("s1")).asString().contains("public.limited_id_seq");
            assertThat(first.bean(MeterRegistry.class)
                            .get("ringshard.sequence.block.used")
                            .tags("shard", "s1", "sequence", "public.limited_id_seq")
                            .gauge()
                            .value())
                    .isEqualTo(1);
        });

        CLUSTER.execute("ALTER SEQUENCE limited_id_seq NO MAXVALUE");
        await().atMost(TIMEOUT)
                .until(() -> readBound(CLUSTER, "s1", "seqmax - seqmin", "limited_id_seq") < 100_000_000
                        && readBound(CLUSTER, "s1", "seqmin", "limited_id_seq") > 100
                        && readHealth().getStatus().getCode().equals("UP"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT setval('things_big_seq', 1)",
                "SELECT pg_catalog.setval(pg_get_serial_sequence('things', 'big'), 1)",
                "SELECT setval(oid, 1) FROM pg_class WHERE relname = 'standalone'",
                "DO $$ BEGIN EXECUTE format('SELECT setval(%L, 1)', 'standalone'); END $$",
                "ALTER SEQUENCE things_big_seq RESTART"
            })
    void resettingASplitSequenceIsRefused(String sql) {
        assertThatThrownBy(
                        () -> first.shards().run(1, () -> first.jdbc().sql(sql).update()))
                .hasRootCauseInstanceOf(StatementRefusedException.class)
                .hasMessageContaining("duplicate values");
    }

    @Test
    void oversizedBlocksAreRepairedAtStartAndSurviveARename() {
        Cluster cluster = Cluster.of(2);
        App.Builder builder = cluster.app().table("tickets", "owner").schema("""
                CREATE SEQUENCE numbers;
                CREATE TABLE tickets (owner bigint, number bigint DEFAULT nextval('numbers'))
                """);
        builder.start().close();
        // These are the blocks that the first release gave a bigint sequence, whatever its column's type.
        assertThat(readBound(cluster, "s1", "seqmin", "numbers")).isGreaterThan(1_000_000_000_000L);
        cluster.execute("ALTER TABLE tickets ALTER number TYPE int");
        cluster.database("home").execute("SELECT setval('numbers', 500)");

        try (App app = builder.start()) {
            assertThat(insertTicket(app, "home")).isEqualTo(501);
            assertThat(insertTicket(app, "s1")).isGreaterThan(readBound(cluster, "home", "seqmax", "numbers"));
        }
        long next = readBound(cluster, "s1", "seqmin", "numbers") + 1;
        try (App app = builder.migration("V2__rename.sql", "ALTER SEQUENCE numbers RENAME TO ticket_numbers")
                .start()) {
            assertThat(insertTicket(app, "home")).isEqualTo(502);
            assertThat(insertTicket(app, "s1")).isEqualTo(next);
        }
    }

    private static long insertTicket(App app, String shard) {
        return app.jdbc()
                .sql("INSERT INTO tickets (owner) VALUES (?) RETURNING number")
                .param(app.keyOn(shard))
                .query(Long.class)
                .single();
    }

    private static long readRemainingCount(App app, long key) {
        return app.shards()
                .call(
                        key,
                        () -> app.jdbc()
                                .sql(
                                        "SELECT seqmax - last_value FROM things_id_seq s JOIN pg_sequence ON seqrelid = s.tableoid")
                                .query(Long.class)
                                .single());
    }

    private static long readBound(Cluster cluster, String shard, String expression, String sequence) {
        return cluster.on(shard)
                .sql("SELECT " + expression + " FROM pg_sequence WHERE seqrelid = ?::regclass")
                .param(sequence)
                .query(Long.class)
                .single();
    }

    private static Health readHealth() {
        return first.context()
                .getBean("ringshardHealthIndicator", HealthIndicator.class)
                .health();
    }
}
