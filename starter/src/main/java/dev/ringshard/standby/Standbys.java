package dev.ringshard.standby;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** The standbys of every shard that is ready. They follow the catalog. */
public final class Standbys implements AutoCloseable {

    /** {@code primary} is the shard's URL, against which they are measured. */
    private record Group(String primary, List<String> urls, Preferences preferences) {}

    public final StandbyOptions options;
    private final Connector connector;
    private final StandbyPools pools;
    private volatile Map<String, Group> groups = Map.of();

    public Standbys(Connector connector, StandbyPools pools, StandbyOptions options) {
        this.connector = connector;
        this.pools = pools;
        this.options = options;
    }

    public Preferences of(String shard) {
        Group group = groups.get(shard);
        return group == null ? Preferences.NONE : group.preferences();
    }

    public boolean isEmpty() {
        return groups.isEmpty();
    }

    public synchronized void follow(ClusterState cluster) {
        Set<Standby> before = all();
        Map<String, Group> next = new HashMap<>();
        for (Shard shard : cluster.shards().values()) {
            if (shard.ready() && !shard.standbys().isEmpty()) {
                next.put(shard.name(), groupOf(cluster, shard));
            }
        }
        groups = next;
        Set<Standby> kept = all();
        for (Standby standby : before) {
            if (kept.contains(standby)) {
                standby.follow(cluster);
            } else {
                standby.close();
            }
        }
    }

    private Group groupOf(ClusterState cluster, Shard shard) {
        Group old = groups.get(shard.name());
        Map<String, Standby> running = new HashMap<>();
        if (old != null && old.primary().equals(shard.url())) {
            if (old.urls().equals(shard.standbys())) {
                return old;
            }
            old.preferences().standbys.forEach(standby -> running.put(standby.url, standby));
        }
        List<Standby> standbys = shard.standbys().stream()
                .map(url -> running.computeIfAbsent(
                        url, added -> new Standby(connector, pools, options.maxLag(), cluster, shard, url).start()))
                .toList();
        return new Group(shard.url(), shard.standbys(), new Preferences(standbys));
    }

    private Set<Standby> all() {
        return groups.values().stream()
                .flatMap(group -> group.preferences().standbys.stream())
                .collect(Collectors.toSet());
    }

    @Override
    public synchronized void close() {
        all().forEach(Standby::close);
        groups = Map.of();
    }
}
