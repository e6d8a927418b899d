package dev.ringshard.rebalancer.job;

import static java.util.Objects.requireNonNull;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Probe;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.StoredUrl;
import dev.ringshard.ownership.RestoreCheck;
import dev.ringshard.rebalancer.plan.Volume;
import dev.ringshard.standby.StandbyStatus;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A shard, as the endpoint shows it.
 *
 * @param health UP or DOWN
 * @param size the bytes of its sharded tables on disk, without indexes
 * @param rows the rows of its sharded tables, estimated for large ones
 * @param problem why it is down or not ready
 */
public record ShardView(
        String name,
        String url,
        double weight,
        double share,
        String state,
        boolean ready,
        String health,
        long size,
        long rows,
        @Nullable String problem,
        List<StandbyStatus> standbys) {

    /** Asks the shards and their standbys, all at once. */
    static List<ShardView> of(
            Connector connector, ClusterState cluster, Collection<Shard> shards, Duration maxStandbyLag) {
        Map<String, Supplier<List<StandbyStatus>>> standbys = new HashMap<>();
        shards.forEach(
                shard -> standbys.put(shard.name(), StandbyStatus.ask(connector, cluster.id(), shard, maxStandbyLag)));
        Map<String, Probe.Result<Volume>> probes = Probe.each(connector, cluster.id(), shards, session -> {
            if (cluster.shard(session.shard()).ready()) {
                RestoreCheck.requireRanges(session, cluster);
            }
            return Volume.on(session, cluster.tables());
        });
        return shards.stream()
                .map(shard -> {
                    Probe.Result<Volume> probe = requireNonNull(probes.get(shard.name()));
                    Volume volume = Objects.requireNonNullElse(probe.value(), Volume.NONE);
                    boolean isRefused = shard.ready() && shard.problem() != null;
                    return new ShardView(
                            shard.name(),
                            StoredUrl.parse(shard.url()).url(),
                            shard.weight(),
                            cluster.ring().rangesOf(shard.name()).share(),
                            cluster.stateOf(shard),
                            shard.ready(),
                            probe.error() == null && !isRefused ? "UP" : "DOWN",
                            volume.bytes(),
                            volume.rows(),
                            probe.error() != null ? probe.error() : shard.problem(),
                            requireNonNull(standbys.get(shard.name())).get());
                })
                .toList();
    }
}
