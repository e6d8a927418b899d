package dev.ringshard.router;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a router does on each shard that is ready, for meters and traces. It follows the catalog. */
public final class Activity {

    private static final Logger log = LoggerFactory.getLogger(Activity.class);

    private final List<Consumer<Collection<ShardActivity>>> watchers = new ArrayList<>();

    /** Takes the counts of work that outlasts its shard's place in the catalog. No one reads them. */
    private final ShardActivity removed = new ShardActivity("removed", this);

    private volatile Map<String, ShardActivity> shards = Map.of();
    private volatile Supplier<Trace> tracing = () -> Trace.NONE;

    /** A standby's work counts as its shard's. */
    public ShardActivity of(String shard) {
        ShardActivity found = shards.get(shard);
        return found != null ? found : shards.getOrDefault(Pools.shardOf(shard), removed);
    }

    /** Returns the calling thread's trace. */
    public Trace trace() {
        return tracing.get();
    }

    public void traceWith(Supplier<Trace> current) {
        tracing = current;
    }

    /** Tells the watcher which shards there are, now and whenever the catalog changes. */
    public synchronized void watch(Consumer<Collection<ShardActivity>> watcher) {
        watchers.add(watcher);
        watcher.accept(shards.values());
    }

    synchronized void follow(ClusterState cluster) {
        Map<String, ShardActivity> next = new HashMap<>(shards);
        List<String> ready = cluster.readyShards().stream().map(Shard::name).toList();
        next.keySet().retainAll(ready);
        ready.forEach(shard -> next.computeIfAbsent(shard, name -> new ShardActivity(name, this)));
        shards = next;
        try {
            watchers.forEach(watcher -> watcher.accept(next.values()));
        } catch (RuntimeException e) {
            log.warn("Cannot update the shards' meters", e); // Thrown on, it would cost the router its lease.
        }
    }
}
