package dev.ringshard.rebalancer.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.ringshard.SetupException;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Transfer;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What each algorithm is known for. */
class AlgorithmsTest {

    @Test
    void hashModNMovesFourFifthsFromFourShardsToFive() {
        Model five = new Model(Algorithm.BALANCED, 5);

        assertThat(Score.ofModulo(List.of("home", "s1", "s2", "s3"), five.weights))
                .isEqualTo(new Score(0.8, 1));
    }

    /**
     * A hashed shard's share is a matter of chance, so the margin is three standard deviations: of 256 vnodes among
     * 1,280, and of 16,384 slots. With multi-probe, a shard whose point closely follows another's is short, and the rest
     * share what it lacks.
     */
    @ParameterizedTest
    @CsvSource({
        "BALANCED, 1e-9",
        "HASHED, 0.0335",
        "RENDEZVOUS, 0.0094",
        "JUMP, 0.0094",
        "ANCHOR, 0.0094",
        "MULTI_PROBE, 0.05"
    })
    void aFifthShardTakesAboutAFifthAndNothingElseMoves(Algorithm algorithm, double margin) {
        Model model = new Model(algorithm, 4);
        model.weights.put("a", 1.0); // It sorts before the others, and must still come last.

        List<Transfer> transfers = model.rebalance();

        assertThat(transfers).extracting(Transfer::target).containsOnly("a");
        assertThat(Model.moved(transfers)).isCloseTo(0.2, within(margin));
        assertThat(model.rebalance()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"BALANCED, s3", "HASHED, s3", "RENDEZVOUS, s3", "JUMP, s9", "ANCHOR, s3", "MULTI_PROBE, s3"})
    void aRemovedShardsKeysSpreadOverAllTheOthers(Algorithm algorithm, String removed) {
        Model model = new Model(algorithm, 10);
        model.weights.put(removed, 0.0);

        assertThat(model.rebalance()).hasSize(9).extracting(Transfer::source).containsOnly(removed);
    }

    @ParameterizedTest
    @CsvSource({"100, 0.10", "256, 0.0625"})
    void hashedVnodesDeviateByOneOverTheRootOfTheirNumber(int vnodes, double deviation) {
        Model model = new Model(new Request(Algorithm.HASHED, vnodes, null, null, null), 200);

        double variance = model.ring.rangesByShard().values().stream()
                .mapToDouble(owned -> Math.pow(200 * owned.share() - 1, 2))
                .average()
                .orElseThrow();

        assertThat(Math.sqrt(variance)).isCloseTo(deviation, within(0.01));
        assertThat(model.ring.ownerOf(KeyFamily.TEXT.token("s7#99"))).isEqualTo("s7");
    }

    @Test
    void maglevIsEvenToASlotAndMovesLittleMoreThanItMust() {
        Model model = new Model(Algorithm.MAGLEV, 4);
        model.weights.put("s4", 1.0);

        assertThat(Model.moved(model.rebalance())).isBetween(0.2, 0.23);
        assertThat(model.fullest()).isLessThan(1 + 5.0 / Slots.COUNT);
    }

    @Test
    void jumpRemovesOnlyFromItsEnd() {
        Model model = new Model(Algorithm.JUMP, 4);
        model.weights.put("a", 1.0);
        model.rebalance();
        model.weights.remove("s3");

        assertThatThrownBy(model::rebalance).hasMessageContaining("only its last shard, which is a and not s3");
        model.weights.remove("a");
        assertThat(model.rebalance()).extracting(Transfer::source).containsOnly("a", "s3");
    }

    @Test
    void anchorMovesOnlyTheChangedShardsKeysInAnyOrderOfChanges() {
        Model model = new Model(Algorithm.ANCHOR, 8);
        Random random = new Random(3);
        for (int change = 0; change < 25; change++) {
            String shard = "s" + random.nextInt(12);
            if (model.weights.remove(shard) == null) {
                model.weights.put(shard, 1.0);
            }

            assertThat(model.rebalance())
                    .isNotEmpty()
                    .allMatch(transfer ->
                            List.of(transfer.source(), transfer.target()).contains(shard));
            assertThat(model.fullest()).isLessThan(1.1);
        }
    }

    @Test
    void slotsThatAreNotNamedStayWhereTheyAre() {
        Model model = new Model(Algorithm.SLOTS, 2);

        assertThat(model.rebalance("0 = s1, 16380-16383=home"))
                .containsExactly(
                        new Transfer("home", "s1", Ranges.parse("{[-2147483648,-2147221504)}")),
                        new Transfer("s1", "home", Ranges.parse("{[2146435072,)}")));
        assertThat(model.rebalance(null)).isEmpty();
        model.weights.put("s1", 0.0);
        assertThatThrownBy(() -> model.rebalance(null)).hasMessageContaining("still has slots 0-0, 8192-16379.");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0-5=s1, five=s1   | Entry 2 of slots cannot be read
            0-5=s1,           | Entry 2 of slots cannot be read
            0-16384=s1        | no slots 0 to 16384
            9-3=s1            | no slots 9 to 3
            5-9=s1, 0-5=home  | Slot 5 is named twice
            5=s9              | Shard s9 is unknown
            0-16383=home      | Shard s1 would have no slots
            """)
    void aBadTableIsRefusedWithItsCause(String table, String cause) {
        assertThatThrownBy(() -> new Model(Algorithm.SLOTS, 2).rebalance(table))
                .isInstanceOf(SetupException.class)
                .hasMessageContaining(cause);
    }

    @ParameterizedTest
    @CsvSource({
        "HASHED, 0.001, would have 0",
        "HASHED, 100, would have 25600",
        "MAGLEV, 1000000, too small",
        "RENDEZVOUS, 1000000, too small"
    })
    void aWeightThatCannotBeMetIsRefused(Algorithm algorithm, double weight, String cause) {
        Model model = new Model(algorithm, 2);
        model.weights.put("s1", weight);

        assertThatThrownBy(model::rebalance).isInstanceOf(SetupException.class).hasMessageContaining(cause);
    }
}
