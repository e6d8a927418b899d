package dev.ringshard.rebalancer.placement;

import dev.ringshard.ring.Placement;
import dev.ringshard.ring.Ring;
import java.util.Comparator;
import java.util.Map;
import java.util.PriorityQueue;

/**
 * Maglev hashing (Eisenbud and others). The shards take turns, as often as their weights say, and each claims the first
 * free slot in its own permutation of them.
 */
final class MaglevPlacement implements Placement {

    private static final class Claimant {
        final String shard;
        final double weight;
        final int skip;
        int slot;
        int claimed;

        Claimant(String shard, double weight) {
            this.shard = shard;
            this.weight = weight;
            slot = Hashes.below(Slots.COUNT, Hashes.of(Hashes.of(shard), 0));
            // The paper's table has a prime size. In one of 2^14, it is the odd steps that reach every slot.
            skip = Hashes.below(Slots.COUNT, Hashes.of(Hashes.of(shard), 1)) | 1;
        }

        double nextTurn() {
            return (claimed + 0.5) / weight;
        }
    }

    @Override
    public Ring place(Ring current, Map<String, Double> weights) {
        Map<String, Double> shards = Weights.positive(weights);
        PriorityQueue<Claimant> turns = new PriorityQueue<>(
                Comparator.comparingDouble(Claimant::nextTurn).thenComparing(each -> each.shard, Weights.ORDER));
        shards.forEach((shard, weight) -> turns.add(new Claimant(shard, weight)));
        String[] table = new String[Slots.COUNT];
        for (int filled = 0; filled < Slots.COUNT; filled++) {
            Claimant next = turns.remove();
            while (table[next.slot] != null) {
                next.slot = (next.slot + next.skip) % Slots.COUNT;
            }
            table[next.slot] = next.shard;
            next.claimed++;
            turns.add(next);
        }
        return Slots.assign(current, shards.keySet(), slot -> table[slot]);
    }
}
