package dev.ringshard.benchmarks.statements;

import dev.ringshard.Shards;
import dev.ringshard.benchmarks.race.Contenders;
import dev.ringshard.benchmarks.race.Race;
import dev.ringshard.benchmarks.race.Results;
import dev.ringshard.benchmarks.support.Options;
import dev.ringshard.benchmarks.support.Shop;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Times statements, batches and reports on four shards, for all three contenders. */
public final class StatementBenchmark {
    private static final Shop SHOP = new Shop(100_000, 200_000);

    private enum Workload {
        SELECT,
        INSERT,
        TRANSACTION,
        BATCH,
        TOP_20,
        GROUP_BY
    }

    private enum Other {
        NONE,
        SHARDINGSPHERE
    }

    private final List<Workload> workloads;
    private final List<Way> ways;
    private final List<Integer> threadCounts;
    private final List<Integer> grouped;
    private final boolean withPeer;
    private final int rounds;
    private final int ranges;
    private final Duration burst;

    public StatementBenchmark(Options options) {
        workloads = options.choices("workloads", Workload.class);
        ways = options.choices("ways", Way.class);
        withPeer = options.choices("peer", Other.class).contains(Other.SHARDINGSPHERE);
        threadCounts = options.numbers("threads", "1,4");
        grouped = options.numbers("grouped", "1000,50000");
        rounds = options.number("rounds", 24);
        burst = Duration.ofMillis(options.number("millis", 50));
        ranges = options.number("ranges", Contenders.SERVERS);
        options.requireNoOthers();
    }

    public void run() {
        try (Contenders contenders = new Contenders(SHOP, Contenders.SERVERS, ranges)) {
            DataSource peer = withPeer ? contenders.startPeer() : null;
            // The reports come first, while the contenders have the same rows.
            List<Race> reports = new ArrayList<>();
            List<Race> others = new ArrayList<>();
            for (Workload workload : workloads) {
                switch (workload) {
                    case TOP_20 -> reports.add(Report.TOP_20.race(contenders, peer, 0));
                    case GROUP_BY -> grouped.forEach(rows -> reports.add(Report.GROUP_BY.race(contenders, peer, rows)));
                    case BATCH -> others.addAll(new Batches(contenders, SHOP).races(peer));
                    default ->
                        ways.forEach(
                                way -> others.add(race(contenders, peer, Operation.valueOf(workload.name()), way)));
                }
            }
            Results.printHeading(withPeer);
            for (List<Race> races : List.of(reports, others)) {
                // All are warmed first, so that no figure comes from code that is compiled for one workload alone.
                races.forEach(Race::warmUp);
                races.forEach(race -> threadCounts.forEach(threads -> race.run(threads, rounds, burst)));
            }
        }
    }

    private static Race race(Contenders contenders, @Nullable DataSource peer, Operation operation, Way way) {
        DataSource routing = contenders.bean(DataSource.class);
        Shards shards = contenders.bean(Shards.class);
        return new Race(
                Options.label(operation) + ", by " + Options.label(way),
                () -> {
                    long customer = SHOP.anyCustomer();
                    operation.run(contenders.poolOf(customer), way, customer);
                },
                () -> {
                    long customer = SHOP.anyCustomer();
                    if (way == Way.KEY) {
                        shards.run(customer, () -> operation.run(routing, way, customer));
                    } else {
                        operation.run(routing, way, customer);
                    }
                },
                peer == null ? null : () -> operation.run(peer, way, SHOP.anyCustomer()));
    }
}
