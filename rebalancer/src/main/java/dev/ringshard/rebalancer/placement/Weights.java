package dev.ringshard.rebalancer.placement;

import dev.ringshard.SetupException;
import dev.ringshard.jdbc.Connector;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** The shards that are to own something, in a fixed order. */
final class Weights {

    /** Home comes first, and s9 before s10. */
    static final Comparator<String> ORDER = Comparator.<String, Boolean>comparing(name -> !name.equals(Connector.HOME))
            .thenComparingInt(String::length)
            .thenComparing(Comparator.naturalOrder());

    private Weights() {}

    static SortedMap<String, Double> positive(Map<String, Double> weights) {
        SortedMap<String, Double> positive = new TreeMap<>(ORDER);
        positive.putAll(weights);
        positive.values().removeIf(weight -> weight <= 0);
        if (positive.isEmpty()) {
            throw new IllegalArgumentException("At least one shard needs a weight above 0");
        }
        return positive;
    }

    /** Returns each one's part of the total weight. */
    static SortedMap<String, Double> shares(Map<String, Double> weights) {
        SortedMap<String, Double> shares = positive(weights);
        double total = shares.values().stream().mapToDouble(Double::doubleValue).sum();
        shares.replaceAll((shard, weight) -> weight / total);
        return shares;
    }

    /** For a placement that knows no weights, and so refuses any that differ. */
    static List<String> equal(Algorithm algorithm, Map<String, Double> weights) {
        SortedMap<String, Double> positive = positive(weights);
        String first = positive.firstKey();
        positive.forEach((shard, weight) -> {
            if (!weight.equals(positive.get(first))) {
                throw new SetupException(
                        "Placement %s cannot honour weights, and shard %s has %s where %s has %s."
                                .formatted(algorithm, shard, weight, first, positive.get(first)),
                        "Give all shards one weight, or use balanced, hashed, rendezvous, maglev or bounded-load.");
            }
        });
        return List.copyOf(positive.keySet());
    }
}
