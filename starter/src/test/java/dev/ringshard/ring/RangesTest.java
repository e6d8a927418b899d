package dev.ringshard.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.Cluster;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.springframework.jdbc.core.simple.JdbcClient;

class RangesTest {

    private static final JdbcClient SERVER = Cluster.of(1).on("home");

    /** Bounds crowd at the ring's ends and around 0, so that ranges often touch. */
    @Provide
    Arbitrary<Ranges> ranges() {
        Arbitrary<Integer> bounds = Arbitraries.oneOf(
                Arbitraries.integers(),
                Arbitraries.integers().between(-5, 5),
                Arbitraries.integers().lessOrEqual(Integer.MIN_VALUE + 2),
                Arbitraries.integers().greaterOrEqual(Integer.MAX_VALUE - 2));
        return bounds.tuple2()
                .map(pair -> new Range(Math.min(pair.get1(), pair.get2()), Math.max(pair.get1(), pair.get2())))
                .list()
                .ofMaxSize(4)
                .map(Ranges::new);
    }

    @Property(seed = "1", tries = 60)
    void setOperationsEqualPostgres(@ForAll("ranges") Ranges a, @ForAll("ranges") Ranges b) {
        List<String> expected = SERVER.sql(
                        "SELECT unnest(ARRAY[a + b, a - b, a * b])::text FROM CAST(? AS int4multirange) a, CAST(? AS int4multirange) b")
                .params(a.toString(), b.toString())
                .query(String.class)
                .list();
        assertThat(Stream.of(a.plus(b), a.minus(b), a.intersect(b)).map(Ranges::toString))
                .isEqualTo(expected);
    }

    @Property(seed = "2")
    void textReadsBackAsTheSameRanges(@ForAll("ranges") Ranges ranges) {
        assertThat(Ranges.parse(ranges.toString())).isEqualTo(ranges);
    }

    @Property(seed = "3")
    void aRingGivesEachTokenToTheShardWhoseRangesHoldIt(@ForAll("ranges") Ranges ranges, @ForAll int random) {
        Ring ring = new Ring(1, Map.of("in", ranges, "out", Ranges.ALL.minus(ranges)));
        IntStream edges = ranges.list().stream()
                .flatMapToInt(range -> IntStream.of(range.from() - 1, range.from(), range.to(), range.to() + 1));
        IntStream.concat(edges, IntStream.of(random)).forEach(token -> {
            boolean held = ranges.list().stream().anyMatch(range -> range.from() <= token && token <= range.to());
            assertThat(ranges.contains(token)).isEqualTo(held);
            assertThat(ring.ownerOf(token)).isEqualTo(held ? "in" : "out");
        });
    }

    @Property(seed = "4", tries = 100)
    void aRingWithAGapOrAnOverlapIsRefused(@ForAll int token) {
        Ranges one = new Ranges(List.of(new Range(token, token)));
        assertThatThrownBy(() -> new Ring(1, Map.of("a", Ranges.ALL.minus(one))))
                .hasMessageContaining("exactly once");
        assertThatThrownBy(() -> new Ring(1, Map.of("a", Ranges.ALL, "b", one))).hasMessageContaining("exactly once");
    }
}
