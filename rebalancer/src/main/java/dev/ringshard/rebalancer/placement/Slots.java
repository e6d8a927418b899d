package dev.ringshard.rebalancer.placement;

import dev.ringshard.SetupException;
import dev.ringshard.ring.Range;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The 16,384 equal parts of the ring, numbered from its lowest token. They stand in for keys in a bucket algorithm. */
public final class Slots {

    public static final int COUNT = 16_384;

    private static final int SHIFT = 18;

    private Slots() {}

    public static int of(int token) {
        return (token - Integer.MIN_VALUE) >>> SHIFT;
    }

    static Range range(int first, int last) {
        return new Range((first << SHIFT) + Integer.MIN_VALUE, ((last + 1) << SHIFT) + Integer.MIN_VALUE - 1);
    }

    /** Returns the ring after {@code current} in which each slot has the given owner. */
    static Ring assign(Ring current, Collection<String> shards, IntFunction<String> owner) {
        Map<String, List<Range>> slots = IntStream.range(0, COUNT)
                .boxed()
                .collect(Collectors.groupingBy(
                        owner::apply, Collectors.mapping(slot -> range(slot, slot), Collectors.toList())));
        Map<String, Ranges> owned = new HashMap<>();
        slots.forEach((shard, list) -> owned.put(shard, new Ranges(list)));
        Ring next = new Ring(current.version() + 1, owned);
        for (String shard : shards) {
            if (next.rangesOf(shard).isEmpty()) {
                throw new SetupException(
                        "Shard " + shard + "'s share is too small for one of the 16,384 slots.",
                        "Give it more weight, or use placement balanced.");
            }
        }
        return next;
    }
}
