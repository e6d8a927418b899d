package dev.ringshard.rebalancer.placement;

import dev.ringshard.SetupException;
import dev.ringshard.ring.Placement;
import dev.ringshard.ring.Ring;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Lamping and Veach's jump consistent hash. It knows shards only by their number, so they come and go at the end.
 *
 * @param order the shards by number, or nothing if another placement made the current ring
 */
record JumpPlacement(List<String> order) implements Placement {

    @Override
    public Ring place(Ring current, Map<String, Double> weights) {
        List<String> shards = memory(current, weights);
        return Slots.assign(current, shards, slot -> shards.get(bucket(Hashes.of(0, slot), shards.size())));
    }

    @Override
    public List<String> memory(Ring current, Map<String, Double> weights) {
        List<String> wanted = Weights.equal(Algorithm.JUMP, weights);
        List<String> before = order.isEmpty()
                ? current.rangesByShard().keySet().stream()
                        .sorted(Weights.ORDER)
                        .toList()
                : order;
        List<String> staying = before.stream().filter(wanted::contains).toList();
        for (int i = 0; i < staying.size(); i++) {
            if (!staying.get(i).equals(before.get(i))) {
                throw new SetupException(
                        "Placement jump can remove only its last shard, which is %s and not %s."
                                .formatted(before.getLast(), before.get(i)),
                        "Keep the shard, or use another placement, such as anchor.");
            }
        }
        return Stream.concat(staying.stream(), wanted.stream()).distinct().toList();
    }

    static int bucket(long key, int buckets) {
        long state = key;
        long bucket = -1;
        for (long jump = 0; jump < buckets; ) {
            bucket = jump;
            state = state * 2862933555777941757L + 1;
            jump = (long) ((double) (bucket + 1) * (0x1p31 / (double) ((state >>> 33) + 1)));
        }
        return (int) bucket;
    }
}
