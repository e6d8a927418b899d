package dev.ringshard.demo;

import dev.ringshard.demo.ActuatorClient.Job;
import java.util.stream.Collectors;

/** What the demo measured, and its verdict. */
record Report(
        Census before, Census after, Job job, Timings usual, Timings moving, Traffic.Totals traffic, Audit audit) {

    boolean passed() {
        return job.state().equals("DONE")
                && before.movedBy(after) > 0
                && moving.requests() > 0
                && traffic.errors() == 0
                && traffic.staleReads() == 0
                && audit.lost() == 0
                && audit.stray() == 0;
    }

    String text() {
        return String.join("\n", shares(), move(), checks(), verdict());
    }

    private String shares() {
        String heading = """
                              before               after
                shard      ring    orders      ring    orders
                """;
        return after.ring().shards().stream()
                .map(ActuatorClient.Shard::name)
                .map(shard -> "%-8s %5.1f%% %,9d    %5.1f%% %,9d\n"
                        .formatted(
                                shard,
                                100 * before.ringShare(shard),
                                before.ordersOn(shard),
                                100 * after.ringShare(shard),
                                after.ordersOn(shard)))
                .collect(Collectors.joining("", heading, ""));
    }

    private String move() {
        return """
                Orders moved    %.1f%% (hash mod N would move %.1f%%)
                Longest pause   %.0f ms, for the moving keys alone
                Before the move %s
                During the move %s
                """.formatted(
                        100 * before.movedBy(after),
                        100 * before.movedByModulo(after),
                        job.longestPauseMillis(),
                        describe(usual),
                        describe(moving));
    }

    private static String describe(Timings timings) {
        return "%,d requests, median %.1f ms, slowest %.0f ms"
                .formatted(timings.requests(), timings.medianMillis(), timings.slowestMillis());
    }

    private String checks() {
        return """
                Errors          %,d in %,d requests
                Stale reads     %,d in %,d reads
                Lost writes     %,d in %,d acknowledged rows
                Stray copies    %,d
                """.formatted(
                        traffic.errors(),
                        traffic.writes() + traffic.reads() + traffic.errors(),
                        traffic.staleReads(),
                        traffic.reads(),
                        audit.lost(),
                        audit.acknowledged(),
                        audit.stray());
    }

    private String verdict() {
        if (passed()) {
            return "PASSED: every acknowledged write is on its owner, and nowhere else.\n";
        }
        return "FAILED. The job is " + job.state() + (job.error() == null ? "" : ": " + job.error()) + "\n";
    }
}
