package dev.ringshard.rebalancer.across;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.StatementRefusedException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.util.unit.DataSize;

/** Compares statements across shards with what one unsharded database gives. */
class AnswersTest {
    private static final int RANDOM_STATEMENTS = Integer.getInteger("ringshard.statements", 200);
    private static final long SEED = Long.getLong("ringshard.seed", 1);

    private static Shop shop;

    @BeforeAll
    static void start() {
        shop = new Shop("s1", "s2");
        // Its share is so small that it owns ranges and no rows.
        shop.cluster.shards.put("empty", shop.cluster.addShard("empty").url(), 0.001);
        shop.cluster.rebalance();
        assertThat(shop.cluster.state().ring().rangesOf("empty").isEmpty()).isFalse();
        assertThat(shop.cluster
                        .on("empty")
                        .sql("SELECT count(*) FROM customers")
                        .query(Long.class)
                        .single())
                .isZero();
    }

    @AfterAll
    static void stop() throws Exception {
        shop.close();
    }

    static Stream<Case> shared() {
        return Case.in(Case.SHARED.resolve("statements.txt"), "X")
                .filter(each -> !each.name().equals("update-shard-key"));
    }

    static Stream<Case> answerable() {
        return Stream.concat(shared(), Case.in(Case.OWN.resolve("across.txt"), "XPE"));
    }

    static Stream<Case> pushedDown() {
        return Case.in(Case.OWN.resolve("across.txt"), "P");
    }

    static Stream<Case> refused() {
        return Case.in(Case.OWN.resolve("across.txt"), "R");
    }

    @ParameterizedTest
    @MethodSource("answerable")
    void aStatementGivesWhatOneDatabaseGives(Case each) {
        shop.assertSame(each, false);
        shop.assertSame(each, true);
    }

    @ParameterizedTest
    @MethodSource("pushedDown")
    void theShardsFilterJoinLimitAndAggregateTheirOwnRows(Case each) {
        assertThat(each.on(shop.limitedTo(DataSize.ofBytes(12_000)), true)).isEqualTo(each.on(Shop.PLAIN, true));
    }

    @ParameterizedTest
    @MethodSource("refused")
    void whatCannotBeDoneRightIsRefusedWithTheReason(Case each) {
        assertThat(each.on(shop.instance.dataSource, false))
                .satisfiesExactly(
                        state -> assertThat(state).isEqualTo(StatementRefusedException.SQL_STATE),
                        message -> assertThat(message).contains("because it"));
    }

    @Test
    void theDriversBinaryValuesMergeLikeItsText() {
        answerable()
                .filter(each -> each.name().matches("types-(float|numeric)|order-uuid|scan-sorted|fold-.*"))
                .forEach(each -> IntStream.range(0, 8).forEach(time -> shop.assertSame(each, true)));
    }

    @Test
    void plainGroupsAreAddedUpWithoutGatheringAnyRows() {
        assertThat(answerable().filter(each -> each.name().startsWith("fold-")))
                .isNotEmpty()
                .allSatisfy(each -> assertThat(each.on(shop.limitedTo(DataSize.ofBytes(1)), true))
                        .as(each.name())
                        .isEqualTo(each.on(Shop.PLAIN, true)));
    }

    @TestFactory
    Stream<DynamicTest> generatedStatementsGiveWhatOneDatabaseGives() {
        RandomSql random = new RandomSql(SEED);
        return IntStream.range(0, RANDOM_STATEMENTS).mapToObj(i -> {
            Case each = random.next();
            return DynamicTest.dynamicTest("statement " + i, () -> shop.assertSame(each, i % 2 == 0));
        });
    }
}
