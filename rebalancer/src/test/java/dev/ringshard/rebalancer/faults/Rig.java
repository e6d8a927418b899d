package dev.ringshard.rebalancer.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.rebalancer.TestCluster;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import dev.ringshard.testkit.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Three durable servers, two applications and two rebalancers. One schedule after another runs on them. */
final class Rig implements AutoCloseable {

    final Ledger ledger = new Ledger();
    final Map<String, Database> databases = new LinkedHashMap<>();
    final List<Application> applications = new ArrayList<>();
    final List<Child> rebalancers = new ArrayList<>();
    final Path logs;
    final TestCluster cluster;

    private final PostgresCluster servers;
    private final Map<String, Session> sessions = new HashMap<>();
    private int children;

    Rig() throws IOException {
        logs = Files.createTempDirectory(Files.createDirectories(Path.of("target", "faults")), "rig");
        servers = PostgresCluster.builder()
                .servers(Layout.SHARDS.size())
                .setting("shared_buffers", "16MB")
                .start();
        Layout.SHARDS.forEach(shard -> databases.put(shard, server(shard).createDatabase()));
        Database home = databases.get(Connector.HOME);
        cluster = new TestCluster(home, Ledger.SCHEMA, new TableSettings(Ledger.TABLES, List.of()));
        home.execute(Ledger.ROWS);
    }

    void startProcesses() {
        List<Child> starting = Stream.generate(() -> start(ApplicationMain.class, "application"))
                .limit(2)
                .toList();
        addRebalancer();
        addRebalancer();
        starting.forEach(child -> applications.add(new Application(child, Integer.parseInt(child.await("port")))));
        addShards();
    }

    /** Needs a running application, which makes them ready. */
    void addShards() {
        databases.forEach((shard, database) -> {
            if (!shard.equals(Connector.HOME)) {
                database.execute(Ledger.SCHEMA);
                cluster.addShard(shard, database);
            }
        });
        Waits.until(
                "the shards to be ready",
                () -> state().shards().values().stream().allMatch(Shard::ready));
    }

    void addRebalancer() {
        rebalancers.add(start(RebalancerMain.class, "rebalancer"));
    }

    Child start(Class<?> main, String role) {
        return cluster.closing(new Child(main, role + "-" + ++children, databases, logs));
    }

    static int tokenOf(int account) {
        return KeyFamily.INTEGER.token(account);
    }

    PostgresServer server(String shard) {
        return servers.server(Layout.SHARDS.indexOf(shard));
    }

    /** Returns the test's own connection to a shard, which passes no proxy. */
    Session session(String shard) {
        return sessions.computeIfAbsent(
                shard, name -> cluster.connector.open(name, databases.get(name).url()));
    }

    Session home() {
        return session(Connector.HOME);
    }

    void crash(String shard) {
        session(shard).close();
        sessions.remove(shard);
        server(shard).kill();
    }

    ClusterState state() {
        return new Catalog(home()).read();
    }

    long epoch() {
        return home().number("SELECT epoch FROM ringshard.leader");
    }

    void setWeights(Layout layout) {
        home().transaction(
                        "",
                        () -> databases.forEach((shard, database) -> new Catalog(home())
                                .register(Shard.wanted(
                                        shard, ShardUrl.parse(database.url(), shard), layout.weightOf(shard)))));
    }

    /** Reaches a layout by a job that no one disturbs. */
    void arrange(Layout layout) {
        if (!Layout.of(state().ring()).equals(layout)) {
            rebalancers.forEach(rebalancer -> rebalancer.tell("go"));
            setWeights(layout);
            Job job = cluster.rebalance();
            assertThat(job.state()).as("%s", job).isEqualTo(Job.State.DONE);
        }
    }

    @Override
    public void close() throws Exception {
        try (servers;
                cluster) {
            sessions.values().forEach(Session::close);
        }
    }
}
