package dev.ringshard.ring;

import java.util.List;
import java.util.Map;

/** A pure function from the current ring and the wanted shards to the next ring. */
public interface Placement {

    /** Returns the next ring. A shard that has weight 0, or none, owns nothing in it. Some weight must be positive. */
    Ring place(Ring current, Map<String, Double> weights);

    /** Returns what this placement must be built with next time, if its result depends on earlier ones. */
    default List<String> memory(Ring current, Map<String, Double> weights) {
        return List.of();
    }
}
