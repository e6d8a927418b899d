package dev.ringshard.rebalancer.placement;

import dev.ringshard.SetupException;
import dev.ringshard.ring.Placement;
import dev.ringshard.ring.Ring;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The bound of Mirrokni, Thorup and Zadimoghaddam, on measured load: no shard has more than 1 + ε times its share. Only
 * a shard above the bound gives anything up, or one that must make room for a heavy key.
 *
 * @param pinned tokens that stay where they are. On a shard of weight 0 they count towards no one's share
 */
record BoundedLoadPlacement(double epsilon, Load load, Set<Integer> pinned) implements Placement {

    @Override
    public Ring place(Ring current, Map<String, Double> weights) {
        Packing packing = new Packing(this, current, weights);
        if (packing.placeHeavy(true).isPresent()) {
            packing = new Packing(this, current, weights);
            Optional<SetupException> refusal = packing.placeHeavy(false);
            if (refusal.isPresent()) {
                throw refusal.get();
            }
        }
        packing.relieve();
        return packing.toRing();
    }
}
