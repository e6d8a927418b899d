package dev.ringshard.rebalancer.placement;

import dev.ringshard.ring.Placement;
import dev.ringshard.ring.Ring;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * AnchorHash (Mendelson and others). Any shard may leave, and the next to join takes over its bucket. The result depends
 * on the order of those changes.
 *
 * @param changes each shard's name once for when it joined, and once more for when it left
 */
record AnchorPlacement(List<String> changes) implements Placement {

    @Override
    public Ring place(Ring current, Map<String, Double> weights) {
        Anchor anchor = new Anchor(memory(current, weights));
        return Slots.assign(current, anchor.buckets.keySet(), anchor::ownerOf);
    }

    @Override
    public List<String> memory(Ring current, Map<String, Double> weights) {
        List<String> wanted = Weights.equal(Algorithm.ANCHOR, weights);
        Set<String> working = new Anchor(changes).buckets.keySet();
        List<String> all = new ArrayList<>(changes);
        working.stream().filter(shard -> !wanted.contains(shard)).forEach(all::add);
        wanted.stream().filter(shard -> !working.contains(shard)).forEach(all::add);
        return all;
    }

    /** The paper's arrays A, K, W and L, and its stack R. */
    private static final class Anchor {
        private static final int CAPACITY = Slots.COUNT;

        /** How many buckets were working just after this one's removal, or 0 while it works. */
        private final int[] sizeAtRemoval = IntStream.range(0, CAPACITY).toArray();

        private final int[] successor = sizeAtRemoval.clone();
        private final int[] working = sizeAtRemoval.clone();
        private final int[] position = sizeAtRemoval.clone();
        private final Deque<Integer> removed =
                IntStream.range(0, CAPACITY).boxed().collect(Collectors.toCollection(ArrayDeque::new));
        private final String[] shards = new String[CAPACITY];
        private final Map<String, Integer> buckets = new TreeMap<>(Weights.ORDER);

        Anchor(List<String> changes) {
            for (String shard : changes) {
                Integer bucket = buckets.remove(shard);
                if (bucket == null) {
                    add(shard);
                } else {
                    remove(bucket);
                }
            }
        }

        private void add(String shard) {
            int bucket = removed.pop();
            sizeAtRemoval[bucket] = 0;
            position[working[buckets.size()]] = buckets.size();
            working[position[bucket]] = bucket;
            successor[bucket] = bucket;
            shards[bucket] = shard;
            buckets.put(shard, bucket);
        }

        private void remove(int bucket) {
            int last = working[buckets.size()];
            removed.push(bucket);
            sizeAtRemoval[bucket] = buckets.size();
            working[position[bucket]] = last;
            successor[bucket] = last;
            position[last] = position[bucket];
        }

        String ownerOf(int slot) {
            int bucket = Hashes.below(CAPACITY, Hashes.of(slot, CAPACITY));
            while (sizeAtRemoval[bucket] > 0) {
                int next = Hashes.below(sizeAtRemoval[bucket], Hashes.of(slot, bucket));
                while (sizeAtRemoval[next] >= sizeAtRemoval[bucket]) {
                    next = successor[next];
                }
                bucket = next;
            }
            return shards[bucket];
        }
    }
}
