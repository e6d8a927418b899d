package dev.ringshard.benchmarks.rebalance;

import dev.ringshard.benchmarks.support.Options;
import dev.ringshard.benchmarks.support.Sample;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;

/** Grows three shards to four, for each size of the data set and each scenario, and prints the figures. */
public final class RebalanceBenchmark {

    enum Kind {
        /** Many keys in two tables. */
        SHOP,
        /** Many small tables. */
        TABLES,
        /** One key with many rows, which moves. */
        HUGE_KEY
    }

    enum Scenario {
        /** No traffic and no throttle. */
        IDLE,
        /** Traffic and no throttle. */
        BUSY,
        /** Traffic and a throttle, in one round, since it is long. */
        THROTTLED
    }

    private final List<Kind> kinds;
    private final List<Integer> sizes;
    private final int tables;
    private final int hugeKey;
    private final List<Scenario> scenarios;
    private final int rounds;
    private final double throttle;
    private final Duration before;

    public RebalanceBenchmark(Options options) {
        sizes = options.numbers("orders", "400000,4000000");
        kinds = options.choices("shapes", Kind.class, Set.of(Kind.SHOP));
        tables = options.number("tables", 200);
        hugeKey = options.number("huge-key", 1_000_000);
        scenarios = options.choices("scenarios", Scenario.class);
        rounds = options.number("rounds", 3);
        throttle = options.decimal("throttle", 0.5);
        before = Duration.ofSeconds(options.number("before", 60));
        options.requireNoOthers();
    }

    public void run() throws IOException {
        for (Kind kind : kinds) {
            switch (kind) {
                case SHOP -> run(sizes, "orders", Shape::ofOrders);
                case TABLES -> run(List.of(tables), "small tables", Shape::ofTables);
                case HUGE_KEY -> run(List.of(hugeKey), "orders under one key", Shape::ofHugeKey);
            }
        }
    }

    private void run(List<Integer> amounts, String unit, IntFunction<Shape> shape) throws IOException {
        Map<Scenario, Double> doneAtFirstSize = new HashMap<>();
        for (int amount : amounts) {
            try (ShopCluster cluster = new ShopCluster(shape.apply(amount))) {
                cluster.load();
                for (Scenario scenario : scenarios) {
                    System.out.printf("%n%d %s, %s%n", amount, unit, Options.label(scenario));
                    double done = measure(cluster, scenario);
                    Double first = doneAtFirstSize.putIfAbsent(scenario, done);
                    if (first != null) {
                        row(
                                "time until DONE over that at " + amounts.getFirst() + " " + unit,
                                String.format(Locale.ROOT, "%.1f", done / first));
                    }
                }
            }
        }
    }

    /** Returns the median time until DONE. */
    private double measure(ShopCluster cluster, Scenario scenario) throws IOException {
        boolean throttled = scenario == Scenario.THROTTLED;
        Round.Conditions conditions = new Round.Conditions(
                scenario != Scenario.IDLE,
                throttled ? Double.valueOf(throttle) : null,
                throttled ? before : Duration.ZERO);
        List<Round> results = new ArrayList<>();
        while (results.size() < (throttled ? 1 : rounds)) {
            results.add(Round.run(cluster, conditions));
        }
        Sample done = Sample.of(results, Round::done);
        row("plain copy, s", Sample.of(results, Round::plainCopy).withRange(2));
        row(
                "until the last ring version, s",
                Sample.of(results, Round::published).withRange(2));
        row(
                "  over the plain copy",
                Sample.of(results, round -> round.published() / round.plainCopy())
                        .withRange(2));
        row("until DONE, s", done.withRange(2));
        row(
                "  over the plain copy",
                Sample.of(results, round -> round.done() / round.plainCopy()).withRange(2));
        List<Double> pauses =
                results.stream().flatMap(round -> round.pauses().stream()).toList();
        row(
                "writes blocked in a hand-over, ms",
                Sample.of(pauses, pause -> pause).withRange(1));
        if (throttled) {
            printLatency(results.getFirst());
        } else if (conditions.traffic()) {
            row(
                    "p99.9 during the job, ms",
                    Sample.of(results, round -> Round.tail(round.during())).withRange(1));
        }
        return done.median();
    }

    private void printLatency(Round round) {
        row("latency at " + throttle + " MB/s, ms", "p50, p99, p99.9, worst; p99.9 of each minute");
        row("  before the job", spread(round.before()));
        row("  until the last ring version", spread(round.untilPublished()));
        row("  during the whole job", spread(round.during()));
        row(
                "p99.9 during the job over p99.9 before it",
                String.format(Locale.ROOT, "%.2f", Round.tail(round.during()) / Round.tail(round.before())));
    }

    /** One stall of the machine can decide the p99.9 of several minutes, and the single minutes show that. */
    private static String spread(List<Traffic.Purchase> purchases) {
        Sample millis = Sample.of(purchases, Traffic.Purchase::millis);
        long first = purchases.stream().mapToLong(Traffic.Purchase::due).min().orElseThrow();
        List<List<Traffic.Purchase>> minutes = List.copyOf(purchases.stream()
                .collect(Collectors.groupingBy(
                        each -> Duration.ofNanos(each.due() - first).toMinutes()))
                .values());
        return String.format(
                Locale.ROOT,
                "%.1f, %.1f, %.1f, %.1f; %s",
                millis.median(),
                millis.percentile(99),
                Round.tail(purchases),
                millis.percentile(100),
                Sample.of(minutes, Round::tail).withRange(1));
    }

    private static void row(String what, String figure) {
        System.out.printf("%-46s %s%n", what, figure);
    }
}
