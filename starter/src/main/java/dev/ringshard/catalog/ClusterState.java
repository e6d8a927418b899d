package dev.ringshard.catalog;

import static java.util.Objects.requireNonNull;

import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;

/**
 * The catalog in one snapshot.
 *
 * @param founded the first start has finished
 * @param oldestPlanVersion the ring includes every move that was planned on an earlier version
 * @param announcement the number of the newest announcement
 * @param announced the ranges that are about to be handed over
 * @param copying some shard may hold copies of rows that it does not own
 */
public record ClusterState(
        UUID id,
        KeyFamily family,
        boolean founded,
        long revision,
        Ring ring,
        long oldestPlanVersion,
        long announcement,
        Ranges announced,
        boolean copying,
        Map<String, Shard> shards,
        List<ShardedTable> tables) {

    public Shard shard(String name) {
        return requireNonNull(shards.get(name), () -> "The catalog has no shard " + name);
    }

    /** Returns the shards that have the schema, home first. */
    public List<Shard> readyShards() {
        return shards.values().stream().filter(Shard::ready).toList();
    }

    /** Returns the weights that the next rebalance aims for. */
    public Map<String, Double> wantedWeights() {
        return shards.values().stream()
                .collect(Collectors.toMap(Shard::name, shard -> shard.leaving() ? 0 : shard.weight()));
    }

    /** Returns JOINING, ACTIVE or LEAVING. */
    public String stateOf(Shard shard) {
        if (shard.leaving()) {
            return "LEAVING";
        }
        boolean awaitsRanges = shard.weight() > 0 && ring.rangesOf(shard.name()).isEmpty();
        return !shard.ready() || awaitsRanges ? "JOINING" : "ACTIVE";
    }
}
