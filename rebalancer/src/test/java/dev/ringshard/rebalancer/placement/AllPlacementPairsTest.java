package dev.ringshard.rebalancer.placement;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.rebalancer.Counters;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.rebalancer.move.MoveListener;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("long")
class AllPlacementPairsTest {

    private static final Algorithm[] ALL = Algorithm.values();
    private static final Duration REST = Duration.ofMillis(25);

    /** The walk takes the step from each placement to each other one, under traffic that notices any lost or stale write. */
    @Test
    void aRealClusterKeepsEveryRowBetweenAnyTwoPlacements() throws Exception {
        List<Algorithm> route = route();
        assertThat(IntStream.range(1, route.size()).mapToObj(step -> route.subList(step - 1, step + 1)))
                .hasSize(ALL.length * (ALL.length - 1))
                .doesNotHaveDuplicates()
                .noneMatch(pair -> pair.getFirst() == pair.get(1));

        try (Walk walk = new Walk(3)) {
            for (int step = 0; step < route.size(); step++) {
                long began = System.nanoTime();
                Job job = underTraffic(walk, route.get(step));
                System.out.printf(
                        "Job %d of %d, to %s: %d moves, %d rows, %d ms%n",
                        step + 1,
                        route.size(),
                        route.get(step),
                        job.moves().size(),
                        job.rowsCopied(),
                        (System.nanoTime() - began) / 1_000_000);
            }
        }
    }

    /** Writers that never rest take most of a small machine from the job. These go flat out through each hand-over. */
    private static Job underTraffic(Walk walk, Algorithm next) throws InterruptedException {
        MoveListener stops = walk.cluster.listener;
        try (Counters traffic = new Counters(Connection.TRANSACTION_READ_COMMITTED, walk.instance)) {
            traffic.restFor(REST);
            walk.cluster.listener = (move, milestone) -> {
                if (milestone == Milestone.HONOURED || milestone == Milestone.OPENED) {
                    traffic.restFor(milestone == Milestone.OPENED ? REST : Duration.ZERO);
                }
                stops.reached(move, milestone);
            };
            Job job = walk.to(next);
            walk.cluster.listener = stops;
            traffic.restFor(Duration.ZERO);
            traffic.verify(walk.cluster);
            // Entries that were left to pile up would be copied by every later job.
            walk.cluster
                    .databases
                    .values()
                    .forEach(shard -> shard.execute("DELETE FROM entries; UPDATE counters SET value = 0"));
            return job;
        }
    }

    /** Goes up through the placements, from each to every later one but its neighbour and back, and then down again. */
    private static List<Algorithm> route() {
        List<Algorithm> route = new ArrayList<>();
        for (int i = 0; i < ALL.length; i++) {
            route.add(ALL[i]);
            for (int j = i + 2; j < ALL.length; j++) {
                route.addAll(List.of(ALL[j], ALL[i]));
            }
        }
        for (int i = ALL.length - 2; i >= 0; i--) {
            route.add(ALL[i]);
        }
        return route;
    }
}
