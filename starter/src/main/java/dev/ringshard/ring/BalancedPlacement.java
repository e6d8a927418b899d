package dev.ringshard.ring;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * The default placement: each shard gives up exactly what it holds above its weighted share, and nothing else moves. In
 * a large cluster, only as many shards take part as it needs to keep all of them within 1% of their shares.
 */
public final class BalancedPlacement implements Placement {

    /** Each shard that gives cuts a range. If all always did, N shards would come to N²/2 ranges. */
    private static final int EXACT_UP_TO = 100;

    /** A shard takes part if it is off by more than the first of these, and ends up off by at most the second. */
    private static final double TOLERATED = 0.0099;

    private static final double AIMED = 0.009;

    /** A difference of this many tokens comes from rounding, and is not worth a move. */
    private static final long SLACK = 2;

    @Override
    public Ring place(Ring current, Map<String, Double> weights) {
        Map<String, Long> exact = quotas(weights, Range.RING_SIZE);
        Map<String, Long> quotas = exact.size() <= EXACT_UP_TO ? exact : quotasOfFewest(current, weights, exact);
        Map<String, Ranges> next = new TreeMap<>(current.rangesByShard());
        Deque<Range> spare = new ArrayDeque<>();
        current.rangesByShard().forEach((shard, owned) -> {
            long excess = owned.size() - quotas.getOrDefault(shard, 0L);
            if (excess > SLACK || !quotas.containsKey(shard)) {
                // Giving up the smallest ranges whole keeps the number of vnodes down.
                Deque<Range> kept = owned.list().stream()
                        .sorted(Comparator.comparingLong(Range::size))
                        .collect(Collectors.toCollection(ArrayDeque::new));
                spare.addAll(take(kept, excess));
                next.put(shard, new Ranges(List.copyOf(kept)));
            }
        });

        // The neediest shard comes last and takes all that is left, so no token stays without an owner.
        Map<String, Long> deficits = new TreeMap<>(quotas);
        deficits.replaceAll((shard, quota) -> quota - current.rangesOf(shard).size());
        String neediest = Collections.max(deficits.entrySet(), Map.Entry.comparingByValue())
                .getKey();
        deficits.forEach((shard, deficit) -> {
            if (deficit > SLACK && !shard.equals(neediest)) {
                next.merge(shard, new Ranges(take(spare, deficit)), Ranges::plus);
            }
        });
        next.merge(neediest, new Ranges(List.copyOf(spare)), Ranges::plus);
        return new Ring(current.version() + 1, next);
    }

    /** Shares out what some shards hold among them, and lets the others keep what they have. */
    private static Map<String, Long> quotasOfFewest(
            Ring current, Map<String, Double> weights, Map<String, Long> exact) {
        Map<String, Long> held = new TreeMap<>(exact);
        held.replaceAll((shard, quota) -> current.rangesOf(shard).size());
        Map<String, Double> excess = new TreeMap<>();
        held.forEach((shard, size) -> excess.put(shard, (double) size / requireNonNull(exact.get(shard)) - 1));
        Deque<String> bystanders = excess.entrySet().stream()
                .filter(shard -> Math.abs(shard.getValue()) <= TOLERATED)
                .sorted(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey)
                .collect(Collectors.toCollection(ArrayDeque::new));
        long pooled = Range.RING_SIZE - bystanders.stream().mapToLong(held::get).sum();
        long due = Range.RING_SIZE - bystanders.stream().mapToLong(exact::get).sum();
        while ((double) Math.abs(pooled - due) > AIMED * (double) due) {
            String joins = pooled < due ? bystanders.removeLast() : bystanders.removeFirst();
            pooled += requireNonNull(held.get(joins));
            due += requireNonNull(exact.get(joins));
        }
        if (due > 0) {
            Map<String, Double> takingPart = new TreeMap<>(weights);
            bystanders.forEach(takingPart::remove);
            held.putAll(quotas(takingPart, pooled));
        }
        return held;
    }

    /** Splits tokens by weight. Rounding the running total makes the parts add up exactly. */
    private static Map<String, Long> quotas(Map<String, Double> weights, long tokens) {
        Map<String, Double> positive = new TreeMap<>(weights);
        positive.values().removeIf(weight -> weight <= 0);
        if (positive.isEmpty()) {
            throw new IllegalArgumentException("At least one shard needs a weight above 0");
        }
        double total = positive.values().stream().reduce(0.0, Double::sum);
        Map<String, Long> quotas = new TreeMap<>();
        double running = 0;
        long given = 0;
        for (Map.Entry<String, Double> shard : positive.entrySet()) {
            running += shard.getValue();
            long upTo = Math.round(running / total * (double) tokens);
            quotas.put(shard.getKey(), upTo - given);
            given = upTo;
        }
        return quotas;
    }

    /** Removes {@code tokens} tokens from the front of {@code ranges}, cutting at most one range. */
    private static List<Range> take(Deque<Range> ranges, long tokens) {
        List<Range> taken = new ArrayList<>();
        for (long left = tokens; left > 0 && !ranges.isEmpty(); ) {
            Range range = ranges.removeFirst();
            if (range.size() > left) {
                int cut = (int) (range.to() - left);
                ranges.addFirst(new Range(range.from(), cut));
                range = new Range(cut + 1, range.to());
            }
            taken.add(range);
            left -= range.size();
        }
        return taken;
    }
}
