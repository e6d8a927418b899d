package dev.ringshard.rebalancer.placement;

import dev.ringshard.ring.Range;
import dev.ringshard.ring.Ring;
import java.util.Set;

/** The tokens of the keys that stay on their shards, whatever the placement. */
public record Pinned(Set<Integer> tokens) {

    public static final Pinned NONE = new Pinned(Set.of());

    /** Returns {@code next} with each pinned token where {@code current} has it. */
    Ring keep(Ring current, Ring next) {
        if (tokens.isEmpty()) {
            return next;
        }
        Draft draft = new Draft(next);
        tokens.forEach(token -> draft.give(new Range(token, token), current.ownerOf(token)));
        return draft.toRing(next.version());
    }

    /**
     * Returns the ring as if no single key had ever been moved. So a pin does not upset the placement, and a key that
     * was released goes back to the range around it.
     */
    public Ring smooth(Ring ring) {
        Draft draft = new Draft(ring);
        ring.rangesByShard().values().stream()
                .flatMap(owned -> owned.list().stream())
                .filter(range ->
                        range.size() == 1 && ring.ownerOf(range.from() - 1).equals(ring.ownerOf(range.to() + 1)))
                .forEach(island -> draft.give(island, ring.ownerOf(island.from() - 1)));
        for (int token : tokens) {
            int neighbour = token;
            while (tokens.contains(neighbour)) {
                neighbour--;
            }
            draft.give(new Range(token, token), ring.ownerOf(neighbour));
        }
        return draft.toRing(ring.version());
    }
}
