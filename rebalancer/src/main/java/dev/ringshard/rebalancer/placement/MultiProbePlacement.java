package dev.ringshard.rebalancer.placement;

import dev.ringshard.ring.Placement;
import dev.ringshard.ring.Ring;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * Appleton and O'Reilly's multi-probe consistent hashing. A shard has one point on a circle. A slot is hashed several
 * times, and goes to the point that follows one of its hashes most closely.
 */
final class MultiProbePlacement implements Placement {

    /** The paper's number for a fullest shard of 1.05 times the mean. */
    private static final int PROBES = 21;

    @Override
    public Ring place(Ring current, Map<String, Double> weights) {
        List<String> shards = Weights.equal(Algorithm.MULTI_PROBE, weights);
        TreeMap<Long, String> points = new TreeMap<>();
        shards.forEach(shard -> points.put(Hashes.of(shard), shard));
        return Slots.assign(current, shards, slot -> {
            String closest = "";
            long shortest = -1;
            for (int probe = 0; probe < PROBES; probe++) {
                long hash = Hashes.of(slot, probe);
                Map.Entry<Long, String> next =
                        Objects.requireNonNullElseGet(points.ceilingEntry(hash), points::firstEntry);
                if (Long.compareUnsigned(next.getKey() - hash, shortest) <= 0) {
                    shortest = next.getKey() - hash;
                    closest = next.getValue();
                }
            }
            return closest;
        });
    }
}
