package dev.ringshard.benchmarks;

import dev.ringshard.benchmarks.frameworks.FrameworkBenchmark;
import dev.ringshard.benchmarks.inputs.InputBenchmark;
import dev.ringshard.benchmarks.lookup.RingLookup;
import dev.ringshard.benchmarks.placement.ManyRanges;
import dev.ringshard.benchmarks.placement.PlacementTables;
import dev.ringshard.benchmarks.placement.Skew;
import dev.ringshard.benchmarks.rebalance.RebalanceBenchmark;
import dev.ringshard.benchmarks.startup.StartUpBenchmark;
import dev.ringshard.benchmarks.statements.StatementBenchmark;
import dev.ringshard.benchmarks.support.Options;
import java.util.Arrays;

/** Runs the benchmark that the first argument names. The others are its options, as {@code name=value}. */
public final class Benchmarks {

    private Benchmarks() {}

    public static void main(String[] arguments) throws Exception {
        Options options = new Options(Arrays.stream(arguments).skip(1).toList());
        switch (arguments.length == 0 ? "" : arguments[0]) {
            case "lookup" -> RingLookup.run(options);
            case "statements" -> new StatementBenchmark(options).run();
            case "frameworks" -> new FrameworkBenchmark(options).run();
            case "inputs" -> new InputBenchmark(options).run();
            case "start-up" -> new StartUpBenchmark(options).run();
            case "rebalance" -> new RebalanceBenchmark(options).run();
            case "placements" -> new PlacementTables(options).run();
            case "ranges" -> new ManyRanges(options).run();
            case "skew" -> new Skew(options).run();
            default ->
                throw new IllegalArgumentException(
                        "Name a benchmark: lookup, statements, frameworks, inputs, start-up, rebalance, placements, ranges or skew.");
        }
    }
}
