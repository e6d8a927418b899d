package dev.ringshard.rebalancer.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.ringshard.SetupException;
import dev.ringshard.ring.Range;
import dev.ringshard.ring.Ranges;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What every placement promises. */
class PlacementContractTest {

    @ParameterizedTest
    @EnumSource
    void everyTokenBelongsToOneOfTheWantedShards(Algorithm algorithm) {
        Model model = new Model(algorithm, 6);
        model.weights.put("s5", 0.0);
        model.weights.remove("s4");
        model.rebalance();

        assertThat(model.ring.rangesByShard()).containsOnlyKeys("home", "s1", "s2", "s3");
        Collection<Ranges> owned = model.ring.rangesByShard().values();
        assertThat(owned.stream().reduce(Ranges.NONE, Ranges::plus)).isEqualTo(Ranges.ALL);
        assertThat(owned.stream().mapToLong(Ranges::size).sum()).isEqualTo(Range.RING_SIZE);
        assertThat(model.fullest()).isLessThan(1.15);
    }

    /** A release that changed one of these would move rows at the next rebalance of an unchanged cluster. */
    @ParameterizedTest
    @CsvSource(textBlock = """
            BALANCED,     775040952
            HASHED,       -2136135506
            RENDEZVOUS,   190961150
            JUMP,         -870672076
            MAGLEV,       1598882960
            ANCHOR,       1359378448
            MULTI_PROBE,  1713263958
            SLOTS,        2023767410
            BOUNDED_LOAD, 1052733222
            """)
    void theResultIsAlwaysTheSame(Algorithm algorithm, int fingerprint) {
        Model model = new Model(algorithm, 5);
        Model reversed = new Model(algorithm, 1);
        new TreeMap<>(model.weights).descendingMap().forEach(reversed.weights::put);
        reversed.rebalance();

        assertThat(reversed.ring.rangesByShard()).isEqualTo(model.ring.rangesByShard());
        assertThat(model.ring.rangesByShard().toString().hashCode()).isEqualTo(fingerprint);
        assertThat(model.rebalance()).as("moves when nothing changed").isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void weightsAreHonouredOrRefused(Algorithm algorithm) {
        Model model = new Model(algorithm, 3);
        model.weights.put("s1", 2.0);

        switch (algorithm) {
            case JUMP, ANCHOR, MULTI_PROBE, SLOTS ->
                assertThatThrownBy(model::rebalance)
                        .isInstanceOf(SetupException.class)
                        .hasMessageContaining(algorithm + " cannot honour weights, and shard s1 has 2.0");
            default -> {
                model.rebalance();
                assertThat(model.ring.rangesOf("s1").share()).isCloseTo(0.5, within(0.03));
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void pinnedKeysStayThroughAnyChangeAndCauseNoOtherMove(Algorithm algorithm) {
        Model model = new Model(Algorithm.BALANCED, 3);
        Set<Integer> tokens = Set.of(Integer.MIN_VALUE, -7, 0, 1, 12_345, 1 << 30, Integer.MAX_VALUE);
        Draft draft = new Draft(model.ring);
        tokens.forEach(token -> draft.give(new Range(token, token), token < 0 ? "own" : "s1"));
        model.ring = draft.toRing(5);
        model.pinned = new Pinned(tokens);
        model.choice = model.choice.changedBy(Request.of(algorithm));
        model.weights.putAll(Map.of("own", 0.0, "s3", 1.0));

        model.rebalance();

        tokens.forEach(token -> assertThat(model.ring.ownerOf(token)).isEqualTo(token < 0 ? "own" : "s1"));
        assertThat(model.ring.rangesOf("own").size()).isEqualTo(2);
        assertThat(model.rebalance()).isEmpty();
    }

    @Test
    void aRealClusterKeepsEveryRowOnAWalkThroughAllOfThem() throws Exception {
        List<Algorithm> all = new ArrayList<>(List.of(Algorithm.values()));
        Collections.rotate(all, -1);
        try (Walk walk = new Walk(2)) {
            all.forEach(walk::to);
            walk.cluster.assertNoCopies();
        }
    }
}
