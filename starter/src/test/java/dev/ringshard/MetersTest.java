package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import dev.ringshard.router.Router;
import dev.ringshard.spring.PolledGauges;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.health.actuate.endpoint.HealthEndpoint;
import org.springframework.boot.health.contributor.Status;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

class MetersTest {

    private static final Cluster CLUSTER = Cluster.of(3);
    private static final Queue<Observation.Context> OBSERVED = new ConcurrentLinkedQueue<>();

    @AutoClose
    private static App app;

    private static App.Builder shop() {
        return CLUSTER.app().shop().property("ringshard.lease", "1s").property(PolledGauges.ENABLED, null);
    }

    @BeforeAll
    static void start() {
        app = shop().property("management.endpoints.web.exposure.include", "health")
                .start();
        record(app);
    }

    @BeforeEach
    void awaitTheLease() {
        await().until(() -> value("ringshard.lease.held") == 1);
        OBSERVED.clear();
    }

    @Test
    void aStatementCountsOnceOnEachShardThatItRunsOn() {
        assertThat(riseOf("ringshard.operations", () -> order("s1"))).containsExactly(0, 1, 0);
        assertThat(riseOf("ringshard.routes", () -> order("s1"))).containsExactly(0, 1, 0);
        assertThat(riseOf("ringshard.operations", () -> query("SELECT code FROM countries")))
                .containsExactly(1, 0, 0);
        assertThat(riseOf("ringshard.operations", () -> query("SELECT note FROM orders")))
                .containsExactly(1, 1, 1);
        List<Object[]> batch = Stream.of("s1", "s2", "s2")
                .map(shard -> new Object[] {app.keyOn(shard)})
                .toList();
        assertThat(riseOf(
                        "ringshard.operations",
                        () -> app.bean(JdbcTemplate.class)
                                .batchUpdate("INSERT INTO orders (customer_id) VALUES (?)", batch)))
                .containsExactly(0, 1, 1);
    }

    @ParameterizedTest
    @CsvSource({"23505, other", "40001, conflict", "40P01, conflict", "55P03, conflict", "53100, unavailable"})
    void anErrorCountsByItsKind(String state, String kind) {
        Runnable failing = () -> assertThatThrownBy(() -> app.shards()
                        .run(
                                app.keyOn("s2"),
                                () -> app.jdbc()
                                        .sql("DO $$ BEGIN RAISE SQLSTATE '" + state + "'; END $$")
                                        .update()))
                .hasMessageContaining(state);
        assertThat(riseOf("ringshard.errors", failing, "kind", kind)).containsExactly(0, 0, 1);
    }

    @ParameterizedTest
    @CsvSource({"home, 1, 0", "s2, 0, 1"})
    void aCommitOnSeveralShardsCountsAsAnErrorOfTheOneThatFailsIt(String shard, int onHome, int onS2) {
        CLUSTER.database(shard).execute("""
                CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'vetoed' USING ERRCODE = '40001'; END $$;
                CREATE CONSTRAINT TRIGGER veto AFTER INSERT ON orders INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION veto()
                """);
        Runnable commit = () -> assertThatThrownBy(() -> app.bean(TransactionTemplate.class)
                        .executeWithoutResult(status -> CLUSTER.names().forEach(MetersTest::order)))
                .hasStackTraceContaining("vetoed");
        try {
            assertThat(riseOf("ringshard.errors", commit, "kind", "conflict")).containsExactly(onHome, 0, onS2);
        } finally {
            CLUSTER.database(shard).execute("DROP FUNCTION veto() CASCADE");
        }
    }

    @Test
    void everyPoolHasHikarisMeters() {
        assertThat(riseOf("ringshard.errors", () -> order("s1"))).containsOnly(0);
        assertThat(registry()
                        .get("hikaricp.connections.acquire")
                        .tag("pool", "ringshard-s1")
                        .timer()
                        .count())
                .isPositive();
        assertThat(registry().get("hikaricp.connections.max").gauges())
                .extracting(gauge -> gauge.getId().getTag("pool"))
                .containsExactlyInAnyOrder("ringshard-home", "ringshard-s1", "ringshard-s2");
    }

    @Test
    void aLapsedLeaseShowsAndSendsWorkDownTheCheckedPath() throws SQLException {
        assertThat(value("ringshard.ring.version")).isEqualTo((double)
                app.bean(Router.class).view().cluster().ring().version());
        try (var _ = holding("home", "SELECT FROM ringshard.lease FOR UPDATE")) {
            await().until(() -> value("ringshard.lease.held") == 0 && value("ringshard.lease.age") > 1);
            assertThat(riseOf("ringshard.routes", () -> order("s2"), "path", "checked"))
                    .containsExactly(0, 0, 1);
        }
        await().until(() -> value("ringshard.lease.age") < 1);
    }

    @Test
    void aTransactionInDoubtShowsUntilItEnds() {
        String gid = "'ringshard:%s:%s:%d:s1'"
                .formatted(app.bean(Router.class).view().cluster().id(), UUID.randomUUID(), System.currentTimeMillis());
        CLUSTER.database("s1").execute("BEGIN; PREPARE TRANSACTION " + gid);
        await().ignoreExceptions().until(() -> value("ringshard.transactions.in.doubt", "shard", "s1") == 1);
        assertThat(value("ringshard.transactions.in.doubt", "shard", "s2")).isZero();
        CLUSTER.database("s1").execute("ROLLBACK PREPARED " + gid);
        await().until(() -> value("ringshard.transactions.in.doubt", "shard", "s1") == 0);
    }

    @Test
    void neitherAScrapeNorHealthWaitsForASilentShard() throws SQLException {
        HealthEndpoint health = app.bean(HealthEndpoint.class);
        await().ignoreExceptions().until(() -> value("ringshard.shard.up", "shard", "s2") == 1);
        try (var _ = holding("s2", "LOCK TABLE ringshard.identity")) {
            // Whoever had waited for the shard would know that it is down.
            assertThat(health.healthForPath("ringshard").getStatus()).isEqualTo(Status.UP);
            assertThat(value("ringshard.shard.up", "shard", "s2")).isOne();

            await().until(() -> {
                // Sooner than the probes' own timeout.
                CLUSTER.database("s2")
                        .execute(
                                "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted AND relation = 'ringshard.identity'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())");
                return value("ringshard.shard.up", "shard", "s2") == 0;
            });
            assertThat(health.healthForPath("ringshard").getStatus().getCode()).isEqualTo("DEGRADED");
            assertThat(health.health().getStatus()).isEqualTo(Status.UP);
            await().until(() ->
                    registry().find("ringshard.transactions.in.doubt").gauges().size() == 2);
        }
        await().until(() -> value("ringshard.shard.up", "shard", "s2") == 1);
    }

    @Test
    void aTraceNamesEachShardAndNoKey() {
        long key = app.keysOn("s1").filter(each -> each > 900_000).findFirst().orElseThrow();
        Runnable register = () -> app.jdbc()
                .sql("INSERT INTO customers (id) VALUES (?)")
                .param(key)
                .update();
        register.run();
        assertThat(OBSERVED).as("outside an observation").isEmpty();

        Observation request = Observation.createNotStarted("request", app.bean(ObservationRegistry.class));
        request.observe(() -> {
            query("SELECT note FROM orders");
            assertThatThrownBy(register::run).hasMessageContaining("" + key);
        });

        assertThat(OBSERVED)
                .extracting(
                        span -> span.getLowCardinalityKeyValue("ringshard.shard")
                                .getValue(),
                        span -> span.getError() == null ? "" : span.getError().getMessage())
                .containsExactlyInAnyOrder(
                        tuple("home", ""), tuple("s1", ""), tuple("s2", ""), tuple("s1", "SQLSTATE 23505"));
        assertThat(OBSERVED).allSatisfy(span -> {
            assertThat(span.getParentObservation()).isSameAs(request);
            assertThat(span.toString()).doesNotContain("Key (id)", "customers");
        });
        assertThat(registry().getMeters())
                .noneMatch(meter -> meter.getId().getName().startsWith("ringshard.statement"));
    }

    @Test
    void anApplicationWithoutMicrometersMetersOrTracingGetsNeither() {
        FilteredClassLoader without = new FilteredClassLoader("io.micrometer.core", "io.micrometer.tracing");
        try (App plain = shop().with(context -> context.setClassLoader(without)).start()) {
            record(plain);
            Observation.createNotStarted("request", plain.bean(ObservationRegistry.class))
                    .observe(() ->
                            plain.jdbc().sql("SELECT note FROM orders").query().listOfRows());

            assertThat(plain.context().getBeansOfType(MeterBinder.class)).isEmpty();
            assertThat(OBSERVED).isEmpty();
        }
    }

    private static void record(App observed) {
        observed.bean(ObservationRegistry.class).observationConfig().observationHandler(new ObservationHandler<>() {
            @Override
            public boolean supportsContext(Observation.Context context) {
                return context.getName().startsWith("ringshard");
            }

            @Override
            public void onStop(Observation.Context context) {
                OBSERVED.add(context);
            }
        });
    }

    private static Connection holding(String shard, String lock) throws SQLException {
        Connection connection = CLUSTER.database(shard).connect();
        connection.setAutoCommit(false);
        connection.createStatement().execute(lock);
        return connection;
    }

    private static void order(String shard) {
        app.jdbc()
                .sql("INSERT INTO orders (customer_id) VALUES (?)")
                .param(app.keyOn(shard))
                .update();
    }

    private static void query(String sql) {
        app.jdbc().sql(sql).query().listOfRows();
    }

    /** Returns how much the work adds to a counter on home, s1 and s2. */
    private static int[] riseOf(String counter, Runnable work, String... tags) {
        int[] before = onEachShard(counter, tags);
        work.run();
        int[] after = onEachShard(counter, tags);
        return IntStream.range(0, before.length).map(i -> after[i] - before[i]).toArray();
    }

    private static int[] onEachShard(String counter, String... tags) {
        return CLUSTER.names().stream()
                .mapToInt(shard -> (int) sum(
                        registry().get(counter).tags(tags).tag("shard", shard).meters()))
                .toArray();
    }

    private static double value(String name, String... tags) {
        return sum(registry().get(name).tags(tags).meters());
    }

    private static double sum(Collection<Meter> meters) {
        return meters.stream()
                .mapToDouble(meter -> meter.measure().iterator().next().getValue())
                .sum();
    }

    private static MeterRegistry registry() {
        return app.bean(MeterRegistry.class);
    }
}
