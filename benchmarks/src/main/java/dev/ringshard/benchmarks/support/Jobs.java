package dev.ringshard.benchmarks.support;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.JobDesk;
import dev.ringshard.rebalancer.job.Rebalancer;
import dev.ringshard.rebalancer.move.MoveListener;
import dev.ringshard.rebalancer.placement.Algorithm;
import dev.ringshard.rebalancer.placement.Request;
import dev.ringshard.rebalancer.placement.Slots;
import java.time.Duration;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Runs jobs with a rebalancer in this process. */
public final class Jobs {

    private Jobs() {}

    /** Returns the job once it is done, or throws. */
    public static Job run(Connector connector, Request request) {
        return run(connector, request, (move, milestone) -> {});
    }

    public static Job run(Connector connector, Request request, MoveListener listener) {
        Job started = new JobDesk(connector).namingKeys(true).start(request, null);
        try (Rebalancer rebalancer = new Rebalancer(connector, Duration.ofSeconds(10), listener)) {
            rebalancer.start();
            Job job = started;
            while (!job.hasEnded()) {
                Pause.sleep(Duration.ofMillis(250));
                job = new JobDesk(connector).find(job.id()).orElseThrow();
            }
            if (job.state() != Job.State.DONE) {
                throw new IllegalStateException(job.error());
            }
            return job;
        }
    }

    /** Cuts the ring into so many equal ranges, which the shards take in turn. */
    public static Job stripe(Connector connector, int ranges, int shards) {
        return run(connector, stripes(ranges, shards, 0));
    }

    /** Returns the request for such a ring, in which the shard of the given number has the first range. */
    public static Request stripes(int ranges, int shards, int first) {
        return new Request(Algorithm.SLOTS, null, null, null, table(ranges, shards, first));
    }

    /** Returns the slots of that request. */
    public static String table(int ranges, int shards, int first) {
        return IntStream.range(0, ranges)
                .mapToObj(i -> Slots.COUNT * i / ranges + "-" + (Slots.COUNT * (i + 1) / ranges - 1) + "="
                        + Application.shardName((first + i) % shards))
                .collect(Collectors.joining(","));
    }
}
