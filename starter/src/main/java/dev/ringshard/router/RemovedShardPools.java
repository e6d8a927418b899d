package dev.ringshard.router;

import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Threads;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The pools of shards that have left the catalog. Work that began on an older view may still hold their connections, or
 * ask for one at any later time. So a pool is closed only when it is idle, and is opened again on demand.
 */
final class RemovedShardPools implements AutoCloseable {

    private static final Duration IDLE_CHECK_INTERVAL = Duration.ofMillis(500);

    private final Map<String, Supplier<ShardPool>> factories = new HashMap<>();
    private final Map<String, ShardPool> openPools = new HashMap<>();

    /** The shards whose pool was returned since its last idle check, to a caller that may not have borrowed yet. */
    private final Set<String> recentlyRequested = new HashSet<>();

    /** Takes over {@code pool}. {@code factory} opens another one for the same shard. */
    synchronized void add(String shard, ShardPool pool, Supplier<ShardPool> factory) {
        factories.put(shard, factory);
        startDraining(shard, pool);
    }

    /** Returns null if {@code shard} is not a removed shard. */
    synchronized @Nullable ShardPool findPool(String shard) {
        Supplier<ShardPool> factory = factories.get(shard);
        if (factory == null) {
            return null;
        }
        if (!openPools.containsKey(shard)) {
            startDraining(shard, factory.get());
        }
        recentlyRequested.add(shard);
        return openPools.get(shard);
    }

    /** Aborts the connections to a removed shard whose name is used again, so that none is taken for the new shard's. */
    synchronized void remove(String shard) {
        factories.remove(shard);
        ShardPool pool = openPools.remove(shard);
        if (pool != null) {
            pool.close();
        }
    }

    private void startDraining(String shard, ShardPool pool) {
        openPools.put(shard, pool);
        pool.setMinimumIdle(0);
        pool.evictConnections();
        Threads.named("ringshard-close").execute(() -> {
            while (!pool.isClosed()) {
                Pause.sleep(IDLE_CHECK_INTERVAL);
                closeIfIdle(shard, pool);
            }
        });
    }

    private synchronized void closeIfIdle(String shard, ShardPool pool) {
        if (!pool.isClosed() && !recentlyRequested.remove(shard) && !pool.isBusy()) {
            openPools.remove(shard);
            pool.close();
        }
    }

    @Override
    public synchronized void close() {
        Set.copyOf(factories.keySet()).forEach(this::remove);
    }
}
