package dev.ringshard.rebalancer.placement;

import dev.ringshard.ring.Ring;
import dev.ringshard.ring.Transfer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A cluster without databases, whose every token weighs the same. */
final class Model {

    final Map<String, Double> weights = new LinkedHashMap<>();
    Ring ring = Ring.of("home");
    Choice choice;
    Pinned pinned = Pinned.NONE;

    Model(Request request, int shards) {
        choice = Choice.DEFAULT.changedBy(request);
        IntStream.range(0, shards).forEach(i -> weights.put(i == 0 ? "home" : "s" + i, 1.0));
        rebalance();
    }

    Model(Algorithm algorithm, int shards) {
        this(Request.of(algorithm), shards);
    }

    /** Placement slots is given equal runs of slots. */
    List<Transfer> rebalance() {
        return rebalance(evenTable(weights));
    }

    List<Transfer> rebalance(String slots) {
        Choice.Outcome outcome = choice.place(ring, weights, pinned, slots, () -> Load.even(ring, weights.size()));
        List<Transfer> transfers = ring.transfersTo(outcome.ring());
        ring = outcome.ring();
        choice = outcome.choice();
        return transfers;
    }

    double fullest() {
        return Score.byTokens(ring, ring, weights).fullest();
    }

    static String evenTable(Map<String, Double> weights) {
        List<String> shards = List.copyOf(Weights.positive(weights).keySet());
        int n = shards.size();
        return IntStream.range(0, n)
                .mapToObj(i -> Slots.COUNT * i / n + "-" + (Slots.COUNT * (i + 1) / n - 1) + "=" + shards.get(i))
                .collect(Collectors.joining(","));
    }

    static double moved(List<Transfer> transfers) {
        return transfers.stream()
                .mapToDouble(transfer -> transfer.ranges().share())
                .sum();
    }
}
