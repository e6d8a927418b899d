package dev.ringshard.demo;

import java.util.List;

/** How long the requests of one period took. */
record Timings(int requests, double medianMillis, double slowestMillis) {

    static Timings of(List<Long> nanos) {
        long[] sorted = nanos.stream().mapToLong(Long::longValue).sorted().toArray();
        return sorted.length == 0
                ? new Timings(0, 0, 0)
                : new Timings(sorted.length, sorted[sorted.length / 2] / 1e6, sorted[sorted.length - 1] / 1e6);
    }
}
