package dev.ringshard.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BalancedPlacementTest {

    private final Placement placement = new BalancedPlacement();
    private final Map<String, Double> weights = new HashMap<>(Map.of("home", 1.0));
    private Ring ring = Ring.of("home");

    @Test
    void eachOfAHundredShardsTakesItsShareAndNothingElseMoves() {
        for (int shards = 2; shards <= 100; shards++) {
            String added = "s" + shards;
            weights.put(added, 1.0);
            List<Transfer> transfers = rebalance();
            assertThat(moved(transfers)).isLessThanOrEqualTo(1.001 / shards);
            assertThat(transfers).extracting(Transfer::target).containsOnly(added);
        }
        assertThat(ring.vnodes()).isLessThan(5200);
    }

    @Test
    void aThousandShardsStayWithinOnePercentOnFewRanges() {
        while (weights.size() < 1000) {
            Set<String> before = Set.copyOf(weights.keySet());
            // One at a time makes the most ranges, and the benchmark does that all the way.
            for (int i = weights.size() < 900 ? 20 : 1; i > 0; i--) {
                weights.put("s" + weights.size(), 1.0);
            }
            Ring next = placement.place(ring, weights);

            assertThat(ring.transfersTo(next)).noneMatch(transfer -> before.contains(transfer.target()));
            ring = next;
            assertWithinOnePercent();
        }
        assertThat(ring.vnodes()).isLessThan(64 * 1000);
        assertThat(ring.transfersTo(placement.place(ring, weights))).isEmpty();

        Random random = new Random(5);
        for (int change = 0; change < 10; change++) {
            weights.put("s" + random.nextInt(1000), 0.5 * random.nextInt(5));
            ring = placement.place(ring, weights);
            assertWithinOnePercent();
        }
    }

    private void assertWithinOnePercent() {
        double total =
                weights.values().stream().mapToDouble(Double::doubleValue).sum();
        assertThat(weights.entrySet())
                .allMatch(shard -> Math.abs(ring.rangesOf(shard.getKey()).share() * total - shard.getValue())
                        <= 0.01 * shard.getValue());
    }

    @Test
    void anyChangeOfWeightsMovesOnlyTheExcess() {
        Random random = new Random(7);
        for (int change = 0; change < 150; change++) {
            for (int i = random.nextInt(4); i >= 0; i--) {
                weights.put("s" + random.nextInt(20), random.nextInt(5) == 0 ? 0 : 0.01 + 10 * random.nextDouble());
            }
            double excess = weights.keySet().stream()
                    .mapToDouble(shard -> Math.max(0, ring.rangesOf(shard).share() - wantedShare(shard)))
                    .sum();
            assertThat(moved(rebalance())).isCloseTo(excess, within(1e-7));
        }
    }

    @Test
    void aRemovedShardGivesUpEverythingAndNoOtherGivesAnything() {
        weights.putAll(Map.of("s1", 1.0, "s2", 2.0, "s3", 1.0));
        rebalance();
        weights.remove("s2");
        assertThat(rebalance()).extracting(Transfer::source).containsOnly("s2");
        assertThat(ring.rangesByShard()).containsOnlyKeys("home", "s1", "s3");
    }

    @Test
    void theOrderOfTheWeightsDoesNotMatter() {
        IntStream.range(1, 12).forEach(i -> weights.put("s" + i, 0.1 * i));
        TreeMap<String, Double> sorted = new TreeMap<>(weights);
        assertThat(placement.place(ring, sorted).rangesByShard())
                .isEqualTo(placement.place(ring, sorted.descendingMap()).rangesByShard());
    }

    @Test
    void someWeightMustBePositive() {
        assertThatThrownBy(() -> placement.place(ring, Map.of("home", 0.0))).hasMessageContaining("weight above 0");
    }

    /** Also checks what holds after every placement. */
    private List<Transfer> rebalance() {
        Ring next = placement.place(ring, weights);
        List<Transfer> transfers = ring.transfersTo(next);
        ring = next;
        weights.keySet()
                .forEach(shard -> assertThat(next.rangesOf(shard).share())
                        .isBetween(0.999 * wantedShare(shard), 1.001 * wantedShare(shard)));
        assertThat(next.transfersTo(placement.place(next, weights)))
                .as("moves when nothing changed")
                .isEmpty();
        return transfers;
    }

    private double wantedShare(String shard) {
        return weights.get(shard)
                / weights.values().stream().mapToDouble(Double::doubleValue).sum();
    }

    private static double moved(List<Transfer> transfers) {
        return transfers.stream()
                .mapToDouble(transfer -> transfer.ranges().share())
                .sum();
    }
}
