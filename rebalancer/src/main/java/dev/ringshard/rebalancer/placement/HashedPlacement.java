package dev.ringshard.rebalancer.placement;

import dev.ringshard.SetupException;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Placement;
import dev.ringshard.ring.Range;
import dev.ringshard.ring.Ring;
import java.util.Map;
import java.util.TreeMap;

/**
 * Karger's ring, as in Dynamo, Ketama and Cassandra 3. A shard has a vnode at the token of "name#0", "name#1" and so
 * on, and a key belongs to the first vnode at or after its own token.
 *
 * @param vnodes how many a shard of weight 1 has
 */
record HashedPlacement(int vnodes) implements Placement {

    static final int MAX_ON_A_SHARD = 16_384;
    private static final int MAX_IN_ALL = 262_144;

    @Override
    public Ring place(Ring current, Map<String, Double> weights) {
        TreeMap<Integer, String> points = new TreeMap<>();
        Weights.positive(weights).forEach((shard, weight) -> {
            // A count that depended on the other shards' weights would move keys between shards that did not change.
            long count = Math.round(vnodes * weight);
            if (count < 1 || count > MAX_ON_A_SHARD || points.size() + count > MAX_IN_ALL) {
                throw new SetupException(
                        "With %d vnodes for each unit of weight, shard %s would have %d. A shard may have 1 to %d, and the ring %d."
                                .formatted(vnodes, shard, count, MAX_ON_A_SHARD, MAX_IN_ALL),
                        "Change vnodes, or the weights.");
            }
            for (int i = 0; i < count; i++) {
                points.putIfAbsent(KeyFamily.TEXT.token(shard + "#" + i), shard);
            }
        });
        // What lies after the last vnode wraps around to the first.
        Draft draft = new Draft(points.firstEntry().getValue());
        int from = Integer.MIN_VALUE;
        for (Map.Entry<Integer, String> point : points.entrySet()) {
            draft.give(new Range(from, point.getKey()), point.getValue());
            from = point.getKey() + 1;
        }
        return draft.toRing(current.version() + 1);
    }
}
