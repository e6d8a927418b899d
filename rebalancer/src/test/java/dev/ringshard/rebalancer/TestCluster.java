package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Login;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.JobDesk;
import dev.ringshard.rebalancer.job.Rebalancer;
import dev.ringshard.rebalancer.job.ShardDesk;
import dev.ringshard.rebalancer.move.MoveListener;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.standby.StandbyOptions;
import dev.ringshard.testkit.Database;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.Predicate;
import org.springframework.jdbc.core.simple.JdbcClient;

/** A cluster that starts as one database with the given schema, and everything that a test starts around it. */
public final class TestCluster implements AutoCloseable {

    public final Map<String, Database> databases = new LinkedHashMap<>();
    public final Connector connector;
    public final JobDesk jobs;
    public final ShardDesk shards;

    /** Hears of every milestone of the rebalancers that {@link #startRebalancer} starts. */
    public volatile MoveListener listener = (move, milestone) -> {};

    private final String schema;
    private final TableSettings tables;
    private final Deque<AutoCloseable> started = new ArrayDeque<>();

    public TestCluster(String schema, Map<String, String> keys, String... globallyUnique) {
        this(Servers.shared().createDatabase(), schema, new TableSettings(keys, List.of(globallyUnique)));
    }

    public TestCluster(Database home, String schema, TableSettings tables) {
        this.schema = schema;
        this.tables = tables;
        databases.put("home", home);
        home.execute(schema);
        connector = new Connector(
                new Login(ShardUrl.parse(home.url(), "home"), home.username(), home.password()),
                Map.of(),
                new Properties());
        jobs = new JobDesk(connector);
        shards = new ShardDesk(connector);
    }

    public Instance startInstance() {
        return startInstance(Migrations.NONE, Duration.ofSeconds(10));
    }

    public Instance startInstance(Migrations migrations, Duration lease) {
        return closing(new Instance(
                connector, migrations, tables, List.of(Shard.wanted("home", connector.homeUrl(), 1)), lease));
    }

    public Instance startInstance(Duration lease, StandbyOptions standbys) {
        return closing(new Instance(
                connector,
                Migrations.NONE,
                tables,
                List.of(Shard.wanted("home", connector.homeUrl(), 1)),
                lease,
                standbys));
    }

    public Rebalancer startRebalancer() {
        Rebalancer rebalancer = closing(new Rebalancer(
                connector, Duration.ofSeconds(10), (move, milestone) -> listener.reached(move, milestone)));
        rebalancer.start();
        return rebalancer;
    }

    /** Registers a new database that has the schema. */
    public Database addShard(String name) {
        Database database = Servers.shared().createDatabase();
        database.execute(schema);
        return addShard(name, database);
    }

    /** Registers a database as it is. */
    public Database addShard(String name, Database database) {
        databases.put(name, database);
        shards.put(name, database.url(), null);
        return database;
    }

    public void awaitReady(String shard) {
        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(10))
                .until(() -> state().shard(shard).ready());
    }

    /** Runs a job to its end. */
    public Job rebalance() {
        return awaitEnd(jobs.start(null, null));
    }

    public Job awaitEnd(Job job) {
        return awaitJob(job, Job::hasEnded);
    }

    public Job awaitJob(Job job, Predicate<Job> condition) {
        return await().atMost(Duration.ofSeconds(60))
                .pollInterval(Duration.ofMillis(50))
                .until(() -> jobs.find(job.id()).orElseThrow(), condition);
    }

    public ClusterState state() {
        try (Session home = connector.openHome()) {
            return new Catalog(home).read();
        }
    }

    /** Waits until every shard has recorded positions of its peers that are later than this call. */
    public void awaitRecordedPositions() {
        String sql = "SELECT min(millis) > %d FROM ringshard.peer_position".formatted(System.currentTimeMillis());
        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(50))
                .until(() -> everywhere(sql).stream().allMatch("t"::equals));
    }

    /** Goes to a shard directly, as psql would. */
    public JdbcClient on(String shard) {
        return JdbcClient.create(databases.get(shard).dataSource());
    }

    /** Returns what a query of one column gives on all the shards together. */
    public List<String> everywhere(String sql) {
        return databases.keySet().stream()
                .flatMap(shard -> on(shard).sql(sql).query(String.class).list().stream())
                .toList();
    }

    /** Asserts that no shard holds a row that the published ring gives to another, nor any leftover of a move. */
    public void assertNoCopies() {
        ClusterState state = state();
        databases.keySet().forEach(shard -> {
            for (ShardedTable table : state.tables()) {
                String token = state.family().tokenSql(Sql.name(table.key()));
                assertThat(on(shard)
                                .sql("SELECT count(*) FROM " + table.sql() + " WHERE NOT " + token
                                        + " <@ (SELECT ?::int4multirange)")
                                .param(state.ring().rangesOf(shard).toString())
                                .query(Long.class)
                                .single())
                        .as("rows of %s that %s does not own", table.name(), shard)
                        .isZero();
            }
        });
        assertThat(
                        everywhere(
                                "SELECT name FROM ringshard.suspended_index UNION ALL SELECT state FROM ringshard.transfer WHERE state IN ('leaving', 'incoming')"))
                .isEmpty();
    }

    public <T extends AutoCloseable> T closing(T resource) {
        started.push(resource);
        return resource;
    }

    @Override
    public void close() throws Exception {
        while (!started.isEmpty()) {
            started.pop().close();
        }
    }
}
