package dev.ringshard.benchmarks.placement;

import com.google.errorprone.annotations.FormatMethod;
import dev.ringshard.benchmarks.support.Application;
import dev.ringshard.benchmarks.support.Jobs;
import dev.ringshard.benchmarks.support.Options;
import dev.ringshard.rebalancer.placement.Algorithm;
import dev.ringshard.rebalancer.placement.Choice;
import dev.ringshard.rebalancer.placement.Load;
import dev.ringshard.rebalancer.placement.Pinned;
import dev.ringshard.rebalancer.placement.Request;
import dev.ringshard.rebalancer.placement.Score;
import dev.ringshard.rebalancer.placement.Slots;
import dev.ringshard.ring.BalancedPlacement;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.math3.stat.descriptive.DescriptiveStatistics;

/** What each placement does when a shard joins a cluster that already uses it. It needs no database. */
public final class PlacementTables {

    private static final int LARGE = 1000;

    private final List<Integer> sizes;

    public PlacementTables(Options options) {
        sizes = options.numbers("shards", "4,100");
        options.requireNoOthers();
    }

    public void run() {
        sizes.forEach(PlacementTables::addOne);
        print("%n| hashed, vnodes a shard | standard deviation over %d shards |%n|---|---|", LARGE);
        for (int vnodes : List.of(100, 256)) {
            Choice choice = Choice.DEFAULT.changedBy(new Request(Algorithm.HASHED, vnodes, null, null, null));
            print(
                    "| %d | %.1f%% |",
                    vnodes,
                    deviation(place(choice, Ring.of("home"), weights(LARGE), "").ring(), LARGE));
        }
        growBalanced();
    }

    private static void addOne(int shards) {
        Map<String, Double> before = weights(shards);
        Map<String, Double> after = weights(shards + 1);
        print("%n| %d to %d shards | moved | fullest | deviation | ranges | moves | heirs |", shards, shards + 1);
        print("|---|---|---|---|---|---|---|");
        Score modulo = Score.ofModulo(before.keySet(), after);
        print("| hash-mod-N | %.2f%% | %.3f | | | | |", 100 * modulo.moved(), modulo.fullest());
        for (Algorithm algorithm : Algorithm.values()) {
            Choice choice = Choice.DEFAULT.changedBy(Request.of(algorithm));
            // bounded-load only corrects a ring, so it starts from an even one.
            Choice.Outcome first = place(
                    algorithm == Algorithm.BOUNDED_LOAD ? Choice.DEFAULT : choice,
                    Ring.of("home"),
                    before,
                    Jobs.table(shards, shards, 0));
            Ring ring = first.ring();
            Choice.Outcome next = place(first.choice().changedBy(Request.of(algorithm)), ring, after, tailsTo(shards));
            Score score = Score.byTokens(ring, next.ring(), after);
            print(
                    "| `%s` | %.2f%% | %.3f | %.1f%% | %,d | %,d | %s |",
                    algorithm,
                    100 * score.moved(),
                    score.fullest(),
                    deviation(next.ring(), shards + 1),
                    next.ring().vnodes(),
                    ring.transfersTo(next.ring()).size(),
                    heirs(next, after));
        }
    }

    /** Removes shard s1, or the last one where no other can go. */
    private static String heirs(Choice.Outcome from, Map<String, Double> weights) {
        if (from.choice().algorithm() == Algorithm.SLOTS) {
            return "as you name them";
        }
        String removed = Application.shardName(from.choice().algorithm() == Algorithm.JUMP ? weights.size() - 1 : 1);
        Map<String, Double> fewer = new HashMap<>(weights);
        fewer.remove(removed);
        return from
                        .ring()
                        .transfersTo(
                                place(from.choice(), from.ring(), fewer, "").ring())
                        .stream()
                        .filter(transfer -> transfer.source().equals(removed))
                        .count()
                + " of " + fewer.size();
    }

    private static void growBalanced() {
        print(
                "%n| balanced, grown one shard at a time to | ranges | fullest so far | emptiest so far | most moved so far, over 1/N |");
        print("|---|---|---|---|---|");
        Ring ring = Ring.of("home");
        DoubleSummaryStatistics fill = new DoubleSummaryStatistics();
        double moved = 0;
        for (int shards = 2; shards <= LARGE; shards++) {
            Ring next = new BalancedPlacement().place(ring, weights(shards));
            moved = Math.max(
                    moved, shards * Score.byTokens(ring, next, weights(shards)).moved());
            ring = next;
            for (Ranges owned : ring.rangesByShard().values()) {
                fill.accept(shards * owned.share());
            }
            if (shards == 100 || shards % 250 == 0) {
                print("| %,d | %,d | %.4f | %.4f | %.4f |", shards, ring.vnodes(), fill.getMax(), fill.getMin(), moved);
            }
        }
    }

    private static Choice.Outcome place(Choice choice, Ring ring, Map<String, Double> weights, String slots) {
        return choice.place(ring, weights, Pinned.NONE, slots, () -> Load.even(ring, weights.size()));
    }

    private static Map<String, Double> weights(int shards) {
        return IntStream.range(0, shards).boxed().collect(Collectors.toMap(Application::shardName, shard -> 1.0));
    }

    /** What an operator would write: the new shard takes the end of each of the others' runs. */
    private static String tailsTo(int shards) {
        int taken = Slots.COUNT / (shards + 1);
        return IntStream.range(0, shards)
                .mapToObj(i -> {
                    int end = Slots.COUNT * (i + 1) / shards;
                    int count = Math.max(1, taken * (i + 1) / shards - taken * i / shards);
                    return (end - count) + "-" + (end - 1) + "=" + Application.shardName(shards);
                })
                .collect(Collectors.joining(","));
    }

    /** Returns the standard deviation of the shards' sizes, in percent of their mean. */
    private static double deviation(Ring ring, int shards) {
        DescriptiveStatistics sizes = new DescriptiveStatistics();
        IntStream.range(0, shards)
                .forEach(i -> sizes.addValue(
                        shards * ring.rangesOf(Application.shardName(i)).share()));
        return 100 * Math.sqrt(sizes.getPopulationVariance());
    }

    @FormatMethod
    private static void print(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }
}
