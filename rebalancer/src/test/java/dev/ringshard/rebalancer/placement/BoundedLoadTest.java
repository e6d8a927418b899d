package dev.ringshard.rebalancer.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.ringshard.ring.Range;
import dev.ringshard.ring.Ring;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class BoundedLoadTest {

    private static final double EPSILON = 0.05;

    private final Model model = new Model(Algorithm.BALANCED, 4);
    private final Map<Integer, Double> loads = new HashMap<>();
    private double variance;

    @ParameterizedTest
    @EnumSource
    void anyZipfLoadEndsWithinTheBoundOrItsHeaviestKeyIsNamed(Measure by) {
        Random random = new Random(11);
        int placed = 0;
        for (int round = 0; round < 16; round++) {
            loads.clear();
            double exponent = 0.6 + 0.6 * random.nextDouble();
            IntStream.rangeClosed(1, 3000).forEach(rank -> loads.put(random.nextInt(), Math.pow(rank, -exponent)));
            model.weights.put("s" + random.nextInt(9), (double) random.nextInt(3));
            double total =
                    loads.values().stream().mapToDouble(Double::doubleValue).sum();
            if (1 / total
                    > (1 + EPSILON)
                            * Collections.max(Weights.shares(model.weights).values())) {
                int heaviest = Collections.max(loads.entrySet(), Map.Entry.comparingByValue())
                        .getKey();
                assertThatThrownBy(() -> place(by)).hasMessageContaining("key '" + heaviest + "'");
                continue;
            }
            place(by);
            placed++;

            assertThat(Weights.positive(model.weights))
                    .containsKeys(model.ring.rangesByShard().keySet().toArray(String[]::new));
            Weights.shares(model.weights)
                    .forEach((shard, share) ->
                            assertThat(loadOn(shard)).isLessThanOrEqualTo((1 + EPSILON) * share * total));
            assertThat(place(by)).as("what moves when nothing changed").isZero();
        }
        assertThat(placed).isGreaterThan(8);
    }

    @Test
    void littleMoreThanTheExcessMovesAndInFewRanges() {
        new Random(1)
                .ints(40_000)
                .forEach(token -> loads.put(token, model.ring.ownerOf(token).equals("s1") ? 2.0 : 1));
        double total = loads.values().stream().mapToDouble(Double::doubleValue).sum();
        double excess = loadOn("s1") - (1 + EPSILON) * total / 4;

        assertThat(place(Measure.BYTES)).isBetween(excess, excess + 0.005 * total / 4);
        assertThat(model.ring.vnodes()).isLessThan(12);
    }

    @Test
    void aShardThatASampleFindsAboveTheBoundEndsTwoStandardErrorsBelowIt() {
        new Random(1)
                .ints(40_000)
                .forEach(token -> loads.put(token, model.ring.ownerOf(token).equals("s1") ? 2.0 : 1));
        double share = sum(token -> true) / 4;
        variance = 0.01 * 0.01 * share; // A standard error of 1% of a share.

        place(Measure.TRAFFIC);

        assertThat(loadOn("s1") / share).isBetween(1.025, 1.03);
        assertThat(place(Measure.TRAFFIC)).isZero();
    }

    @Test
    void trafficIsEvenedOutByMovingTheHottestKeysAlone() {
        new Random(1).ints(4000).forEach(token -> loads.put(token, 1.0));
        int start = model.ring.rangesOf("s1").list().getFirst().from();
        IntStream.range(0, 20).forEach(key -> loads.put(start + (key << 20), 40.0));
        Ring before = model.ring;

        place(Measure.TRAFFIC);

        assertThat(Model.moved(before.transfersTo(model.ring))).isLessThan(0.01);
        assertThat(loadOn("s1")).isLessThanOrEqualTo(1.05 * 4800 / 4);
    }

    @Test
    void aKeyThatFitsAloneButNotBesideTheOthersIsNamed() {
        IntStream.range(0, 5).forEach(key -> loads.put(key, 100.0 - key));

        assertThatThrownBy(() -> place(Measure.BYTES)).hasMessageContainingAll("key '4'", "beside the heavier keys");
    }

    @Test
    void heavyKeysAreRepackedIfKeepingThemLeavesNoRoom() {
        model.weights.keySet().retainAll(Set.of("home", "s1"));
        model.rebalance();
        int home = model.ring.rangesOf("home").list().getFirst().from();
        int other = model.ring.rangesOf("s1").list().getFirst().from();
        loads.putAll(Map.of(home, 3.0, other, 3.0, other + 1, 2.0, other + 2, 2.0, other + 3, 2.0));

        place(Measure.BYTES);

        assertThat(List.of(loadOn("home"), loadOn("s1"))).containsOnly(6.0);
    }

    @Test
    void aPinnedKeyIsNamedIfItOverloadsItsShardAndCountsForNothingOnOneOfWeightZero() {
        new Random(1).ints(3000).forEach(token -> loads.put(token, 1.0));
        loads.put(7, 3000.0);
        model.pinned = new Pinned(Set.of(7));
        String shard = model.ring.ownerOf(7);

        assertThatThrownBy(() -> place(Measure.BYTES)).hasMessageContainingAll("pinned to shard " + shard, "key '7'");
        model.weights.put(shard, 0.0);
        place(Measure.BYTES);

        assertThat(model.ring.rangesOf(shard).size()).isOne();
        Weights.positive(model.weights)
                .keySet()
                .forEach(other -> assertThat(loadOn(other)).isCloseTo(1000, within(50.0)));
    }

    /** Returns the load that moved. */
    private double place(Measure by) {
        List<Load.Piece> keys = new ArrayList<>();
        loads.forEach((token, load) -> keys.add(new Load.Piece(new Range(token, token), load, token.toString())));
        keys.sort(Comparator.comparingDouble(Load.Piece::load).reversed());
        int apart = Math.min(keys.size(), 200);
        TreeMap<Integer, Load.Piece> stretches = new TreeMap<>();
        Load.even(model.ring, 4)
                .pieces()
                .forEach(each -> stretches.put(each.range().from(), new Load.Piece(each.range(), 0, null)));
        for (Load.Piece key : keys.subList(apart, keys.size())) {
            Load.Piece around = stretches.floorEntry(key.range().from()).getValue();
            stretches.put(around.range().from(), new Load.Piece(around.range(), around.load() + key.load(), null));
        }
        Ring before = model.ring;
        model.ring = new Choice(Algorithm.BOUNDED_LOAD, 1, EPSILON, by, List.of())
                .place(
                        before,
                        model.weights,
                        model.pinned,
                        null,
                        () -> new Load(by, List.copyOf(stretches.values()), keys.subList(0, apart), variance))
                .ring();
        return sum(token -> !before.ownerOf(token).equals(model.ring.ownerOf(token)));
    }

    private double loadOn(String shard) {
        return sum(token -> model.ring.ownerOf(token).equals(shard));
    }

    private double sum(Predicate<Integer> tokens) {
        return loads.keySet().stream().filter(tokens).mapToDouble(loads::get).sum();
    }
}
