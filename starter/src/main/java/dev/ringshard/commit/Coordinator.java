package dev.ringshard.commit;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.commit.Lookout.Address;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A router's part in transactions on several shards. One that stays on a single shard never comes here. */
public final class Coordinator implements AutoCloseable {

    /** A healthy commit is prepared for some milliseconds. */
    private static final Duration OVERDUE = Duration.ofSeconds(1);

    private final Connector connector;
    private final Supplier<ClusterState> cluster;
    private final TwoPhaseCommit.HomePool homePool;
    private final BiConsumer<String, SQLException> errors;
    private final Resolver resolver;
    private final Deadlocks deadlocks;

    /** {@code errors} is told of each step of a commit that fails, with its shard. */
    public Coordinator(
            Connector connector,
            Supplier<ClusterState> cluster,
            TwoPhaseCommit.HomePool homePool,
            BiConsumer<String, SQLException> errors) {
        this.connector = connector;
        this.cluster = cluster;
        this.homePool = homePool;
        this.errors = errors;
        this.resolver = new Resolver(connector);
        this.deadlocks = new Deadlocks(connector, cluster);
    }

    public void start() {
        resolver.start();
        deadlocks.start();
    }

    /** Begins to watch a transaction for deadlocks. */
    public Span span() {
        return deadlocks.watch();
    }

    /**
     * Commits on all the branches or on none, and returns once they all show it. After a failure the caller rolls its
     * connections back.
     *
     * @param prepared the branches to prepare
     * @param onHome one more, which commits together with the decision
     */
    public void commit(Span span, List<Branch> prepared, @Nullable Branch onHome) throws SQLException {
        new TwoPhaseCommit(connector, cluster, span.id, prepared, errors).run(onHome, homePool);
    }

    /** Asks the shards how many transactions have been prepared for over a second. One that is down counts none. */
    public int inDoubt() {
        ClusterState now = cluster.get();
        try (Lookout lookout = new Lookout(connector, "ringshard")) {
            return (int) lookout.ask(Address.ofReady(now), shard -> overdue(shard, now.id())).values().stream()
                    .flatMap(List::stream)
                    .map(Prepared::id)
                    .distinct()
                    .count();
        }
    }

    /** Like {@link #inDoubt}, for one shard. */
    public static int inDoubtOn(Session shard, UUID cluster) {
        return overdue(shard, cluster).size();
    }

    private static List<Prepared> overdue(Session shard, UUID cluster) {
        return Prepared.on(shard, cluster).stream()
                .filter(prepared -> prepared.age().compareTo(OVERDUE) > 0)
                .toList();
    }

    @Override
    public void close() {
        deadlocks.close();
        resolver.sweepAndClose();
    }
}
