package dev.ringshard.benchmarks.race;

import dev.ringshard.benchmarks.support.Sample;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;

/** The rounds of a race as a row of a table. Each has a burst of the limit, of Ringshard, and of any peer. */
public final class Results {
    private Results() {}

    public static void printHeading(boolean withPeer) {
        System.out.println(
                "Medians of the rounds, with quartiles. CPU time and bytes are the client's, for one operation.\n");
        System.out.println(
                "| | threads | the limit, a second | its CPU, us | its bytes | Ringshard's share | CPU added | bytes added |"
                        + (withPeer ? " ShardingSphere's share | CPU added | bytes added |" : ""));
        System.out.println("|---".repeat(withPeer ? 11 : 8) + "|");
    }

    static void print(String name, int threads, List<Burst[]> results) {
        Sample limit = Sample.of(results, round -> round[0].perSecond());
        System.out.printf(
                Locale.ROOT,
                "| %s | %d | %s | %.1f | %.0f |%s%s%n",
                name,
                threads,
                limit.withQuartiles(limit.median() < 10 ? 1 : 0),
                Sample.of(results, round -> round[0].cpuMicrosEach()).median(),
                Sample.of(results, round -> round[0].bytesEach()).median(),
                beside(results, 1),
                results.getFirst().length < 3 ? "" : beside(results, 2));
    }

    private static String beside(List<Burst[]> results, int contender) {
        return String.format(
                Locale.ROOT,
                " %s | %.1f | %.0f |",
                Sample.of(results, round -> round[contender].perSecond() / round[0].perSecond())
                        .withQuartiles(2),
                added(results, contender, Burst::cpuMicrosEach),
                added(results, contender, Burst::bytesEach));
    }

    private static double added(List<Burst[]> results, int contender, ToDoubleFunction<Burst> cost) {
        return Sample.of(results, round -> cost.applyAsDouble(round[contender]) - cost.applyAsDouble(round[0]))
                .median();
    }
}
