package dev.ringshard.router;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.metrics.MetricsTrackerFactory;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.commit.Waiters;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.Identity;
import dev.ringshard.standby.StandbyPools;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;

/** One HikariCP pool for each shard that is ready. They follow the catalog. Standbys have pools too. */
public final class Pools implements StandbyPools, AutoCloseable {

    /** No shard's name has a dot. */
    private static final String STANDBY = ".standby-";

    private final Connector connector;
    private final HikariConfig template;
    private final ConnectionVerifier verifier;
    private final Map<String, ShardPool> pools = new ConcurrentHashMap<>();

    /** What HikariCP calls the standbys' pools, those still closing included: each takes its meters away as it closes. */
    private final Set<String> standbyTags = ConcurrentHashMap.newKeySet();

    /** The latest catalog entry of each shard that has had a pool, removed shards included. */
    private final Map<String, Shard> knownShards = new ConcurrentHashMap<>();

    private final RemovedShardPools removedPools = new RemovedShardPools();
    private final ReserveAllocator reserveAllocator = new ReserveAllocator(this::anyWaitsForLock);

    private long standbysOpened;
    private boolean closed;

    Pools(Connector connector, HikariConfig template, ConnectionVerifier verifier) {
        this.verifier = verifier;
        this.connector = connector;
        this.template = template;
    }

    public ShardPool of(String shard) throws SQLException {
        ShardPool pool = pools.get(shard);
        if (pool == null) {
            pool = removedPools.findPool(shard);
        }
        if (pool == null) {
            throw createUnknownShardException(shard);
        }
        return pool;
    }

    /** Returns the pools of the shards that are ready, without those of their standbys. */
    List<ShardPool> listPrimaryPools() {
        return knownShards.keySet().stream()
                .map(pools::get)
                .filter(Objects::nonNull)
                .toList();
    }

    public ReserveAllocator getReserveAllocator() {
        return reserveAllocator;
    }

    /** Runs {@code work} on the shared connection to a shard that has or has had a pool. */
    <T> T runOnSharedConnection(String shard, Session.Work<T> work) throws SQLException {
        Shard known = knownShards.get(shard);
        if (known == null) {
            throw createUnknownShardException(shard);
        }
        try (Session session = connector.openShared(shard, known.url())) {
            return session.jdbc(work);
        } catch (ShardException e) {
            throw e.toSqlException();
        }
    }

    private boolean anyWaitsForLock(String shard, Set<Integer> pids) {
        try {
            return runOnSharedConnection(shard, connection -> Waiters.includeAny(connection, pids));
        } catch (SQLException e) {
            // A standby has no shared connection, and backends on a shard that is down fail by themselves.
            return false;
        }
    }

    private static SQLException createUnknownShardException(String shard) {
        return new SQLTransientConnectionException(
                "Shard " + shard
                        + " is not in this instance's view of the catalog. Check that it can reach home, and try again.",
                "08001");
    }

    /** Has every pool report its metrics, those of shards that join later too. Only the first call counts. */
    public synchronized void reportTo(MetricsTrackerFactory metrics) {
        if (template.getMetricsTrackerFactory() == null) {
            template.setMetricsTrackerFactory(metrics);
            pools.values().forEach(pool -> pool.reportTo(metrics));
        }
    }

    /** Replaces the shard's connections, so that the new ones check whether it has been restored. */
    void reverify(String shard) {
        verifier.invalidate(shard);
        ShardPool pool = pools.get(shard);
        if (pool != null) {
            pool.evictConnections();
        }
    }

    synchronized void follow(ClusterState cluster) {
        verifier.follow(cluster).forEach(this::reverify);
        for (Shard shard : cluster.shards().values()) {
            if (shard.ready()) {
                knownShards.put(shard.name(), shard);
                removedPools.remove(shard.name());
                pools.computeIfAbsent(shard.name(), _ -> createPrimaryPool(cluster.id(), shard))
                        .follow(connector.dataSource(shard.name(), shard.url()));
            }
        }
        // The pools of a removed shard's standbys are closed by their Standby, which waits for their borrowers.
        for (Shard known : knownShards.values()) {
            Shard current = cluster.shards().get(known.name());
            ShardPool pool = pools.get(known.name());
            if (pool != null && (current == null || !current.ready())) {
                removedPools.add(known.name(), pool, () -> createPrimaryPool(cluster.id(), known));
                pools.remove(known.name());
            }
        }
    }

    private ShardPool createPrimaryPool(UUID clusterId, Shard shard) {
        return create(
                tagOf(shard.name()),
                new Identity(clusterId, shard.name()),
                connector.dataSource(shard.name(), shard.url()),
                verifier::verify);
    }

    /** Returns the shard that a pool's name belongs to. */
    public static String shardOf(String pool) {
        int suffix = pool.indexOf(STANDBY);
        return suffix < 0 ? pool : pool.substring(0, suffix);
    }

    @Override
    public synchronized String open(Identity shard, SimpleDriverDataSource database, Consumer<Session> check) {
        String name = shard.name() + STANDBY + ++standbysOpened;
        if (!closed) {
            pools.put(name, create(takeStandbyTag(shard.name()), shard, database, check));
        }
        return name;
    }

    @Override
    public synchronized void close(String name, boolean gently) {
        ShardPool pool = pools.remove(name);
        if (pool != null) {
            Runnable closing = gently && !closed ? pool::closeWhenIdle : pool::close;
            Threads.named("ringshard-close").execute(() -> {
                closing.run();
                standbyTags.remove(pool.getPoolName());
            });
        }
    }

    /** A pool's name is never used again, so that no old reading leads to a new pool. Its tag is, so that tags stay few. */
    private String takeStandbyTag(String shard) {
        for (int number = 1; ; number++) {
            String tag = tagOf(shard + STANDBY + number);
            if (standbyTags.add(tag)) {
                return tag;
            }
        }
    }

    private String tagOf(String name) {
        return Objects.requireNonNullElse(template.getPoolName(), "ringshard") + "-" + name;
    }

    private ShardPool create(String tag, Identity identity, SimpleDriverDataSource database, Consumer<Session> check) {
        HikariConfig config = new HikariConfig();
        template.copyStateTo(config);
        config.setPoolName(tag);

        config.setUsername(null);
        config.setPassword(null);
        config.setAutoCommit(true); // A transaction begins when it first needs the shard.
        config.setInitializationFailTimeout(-1); // A shard that is down must not stop the others.
        if (template.getMinimumIdle() < 0) {
            config.setMinimumIdle(1); // HikariCP's default would keep every shard's pool full.
        }
        return ShardPool.open(config, database, identity, check);
    }

    @Override
    public synchronized void close() {
        closed = true;
        pools.values().forEach(ShardPool::close);
        removedPools.close();
    }
}
