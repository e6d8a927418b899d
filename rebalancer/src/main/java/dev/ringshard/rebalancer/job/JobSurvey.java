package dev.ringshard.rebalancer.job;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Probe;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The newest job and the shards' logs, for meters.
 *
 * @param job null before the first
 * @param backlog the logged writes that each shard has yet to have drained. A source that is down is left out
 */
public record JobSurvey(@Nullable Job job, Map<String, Long> backlog) {

    private static final Duration SILENCE = Duration.ofSeconds(5);

    /** Asks only the sources of moves that are under way, since no other shard logs anything. */
    public static JobSurvey take(Connector connector) {
        ClusterState cluster;
        Optional<Job> newest;
        try (Session home = connector.openSharedHome()) {
            home.limitWaitsTo(SILENCE);
            cluster = new Catalog(home).require();
            newest = new Jobs(home).find(home.number("SELECT coalesce(max(id), 0) FROM ringshard.job"));
        }
        Set<String> logging = newest.stream()
                .flatMap(job -> job.moves().stream())
                .filter(move -> move.state().isUnderWay())
                .map(Job.MoveView::from)
                .collect(Collectors.toSet());
        List<Shard> sources = cluster.shards().values().stream()
                .filter(shard -> logging.contains(shard.name()))
                .toList();
        Map<String, Long> backlog = new HashMap<>();
        cluster.shards().keySet().forEach(shard -> backlog.put(shard, 0L));
        Probe.each(connector, cluster.id(), sources, JobSurvey::logged)
                .forEach((shard, answer) -> backlog.compute(shard, (name, none) -> answer.value()));
        return new JobSurvey(newest.orElse(null), backlog);
    }

    private static long logged(Session source) {
        // The server gives up too, or the counts of a huge log would pile up there.
        source.execute("SET statement_timeout = " + SILENCE.toMillis());
        return source.number("SELECT count(*) FROM ringshard.change");
    }
}
