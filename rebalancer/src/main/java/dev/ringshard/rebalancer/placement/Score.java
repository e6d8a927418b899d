package dev.ringshard.rebalancer.placement;

import dev.ringshard.ring.Ring;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * How good the next ring is, by tokens or by a measured load.
 *
 * @param moved the part of the whole that changes shards
 * @param fullest the largest ratio of what a shard then has to its weighted share
 */
public record Score(double moved, double fullest) {

    public static Score byTokens(Ring current, Ring next, Map<String, Double> weights) {
        return new Score(
                current.transfersTo(next).stream()
                        .mapToDouble(transfer -> transfer.ranges().share())
                        .sum(),
                fullest(weights, shard -> next.rangesOf(shard).share()));
    }

    /** A stretch that the next ring divides counts for the owner of its first token. */
    public static Score byLoad(Ring current, Ring next, Map<String, Double> weights, Load load) {
        Function<Load.Piece, String> owner = piece -> next.ownerOf(piece.range().from());
        Map<String, Double> loads =
                load.pieces().collect(Collectors.groupingBy(owner, Collectors.summingDouble(Load.Piece::load)));
        double shared = Weights.positive(weights).keySet().stream()
                .mapToDouble(shard -> loads.getOrDefault(shard, 0.0))
                .sum();
        double moved = load.pieces()
                .filter(piece ->
                        !owner.apply(piece).equals(current.ownerOf(piece.range().from())))
                .mapToDouble(Load.Piece::load)
                .sum();
        return new Score(
                moved / load.total(),
                fullest(weights, shard -> shared == 0 ? 0 : loads.getOrDefault(shard, 0.0) / shared));
    }

    /** The baseline: what the same change of shards would cost a cluster that took each token modulo their number. */
    public static Score ofModulo(Collection<String> before, Map<String, Double> weights) {
        Set<String> wanted = Weights.positive(weights).keySet();
        List<String> old = before.stream().sorted(Weights.ORDER).toList();
        List<String> next = Stream.concat(old.stream().filter(wanted::contains), wanted.stream())
                .distinct()
                .toList();
        // Both remainders repeat after this many tokens.
        int period = old.size() * next.size();
        long moved = IntStream.range(0, period)
                .filter(token -> !old.get(token % old.size()).equals(next.get(token % next.size())))
                .count();
        return new Score((double) moved / period, fullest(weights, shard -> 1.0 / next.size()));
    }

    private static double fullest(Map<String, Double> weights, Function<String, Double> part) {
        return Weights.shares(weights).entrySet().stream()
                .mapToDouble(share -> part.apply(share.getKey()) / share.getValue())
                .max()
                .orElseThrow();
    }
}
