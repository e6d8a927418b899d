package dev.ringshard.rebalancer.job;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Moves;
import dev.ringshard.cluster.Sessions;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.rebalancer.plan.Check;
import dev.ringshard.rebalancer.plan.Volume;
import dev.ringshard.ring.Range;
import dev.ringshard.ring.Transfer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A dry run's answer. */
public record Preview(List<PlannedMove> moves, List<String> problems) {

    public record PlannedMove(
            String from,
            String to,
            double share,
            Move.State state,
            long estimatedRows,
            long estimatedBytes,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            List<Range> ranges) {}

    static Preview of(Sessions sessions, ClusterState cluster, List<Transfer> transfers, boolean withRanges) {
        List<String> problems = problemsOf(sessions, cluster, transfers);
        Map<String, Volume> volumes = new HashMap<>();
        List<PlannedMove> moves = new ArrayList<>();
        for (Transfer transfer : transfers) {
            Volume moved = volumes.computeIfAbsent(transfer.source(), source -> volume(sessions, cluster, source))
                    .takenBy(transfer, cluster.ring());
            moves.add(new PlannedMove(
                    transfer.source(),
                    transfer.target(),
                    transfer.ranges().share(),
                    Move.State.PLANNED,
                    moved.rows(),
                    moved.bytes(),
                    withRanges ? transfer.ranges().list() : null));
        }
        return new Preview(List.copyOf(moves), problems);
    }

    /** Returns what the check finds, and whatever else keeps a target from being ready. */
    private static List<String> problemsOf(Sessions sessions, ClusterState cluster, List<Transfer> transfers) {
        OptionalLong running = new Moves(sessions.home()).runningJob();
        List<String> problems = new ArrayList<>(
                running.isPresent()
                        ? List.of(Jobs.busy(running.getAsLong()))
                        : Check.reportAll(sessions, cluster, transfers));
        transfers.stream()
                .map(transfer -> cluster.shard(transfer.target()).problem())
                .filter(Objects::nonNull)
                .distinct()
                .filter(problem -> problems.stream()
                        .noneMatch(known ->
                                known.startsWith(problem.lines().findFirst().orElse(""))))
                .forEach(problems::add);
        return problems;
    }

    private static Volume volume(Sessions sessions, ClusterState cluster, String shard) {
        try {
            return Volume.on(sessions.of(cluster.shard(shard)), cluster.tables());
        } catch (ShardException e) {
            return Volume.NONE; // The check has reported it.
        }
    }
}
