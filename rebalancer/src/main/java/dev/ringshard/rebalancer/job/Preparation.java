package dev.ringshard.rebalancer.job;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.cluster.Provisioner;
import dev.ringshard.cluster.Sessions;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.ownership.Term;
import dev.ringshard.rebalancer.move.LargeObjectConversion;
import dev.ringshard.rebalancer.move.MoveFailure;
import dev.ringshard.rebalancer.move.Pace;
import dev.ringshard.rebalancer.move.Progress;
import dev.ringshard.rebalancer.plan.Check;
import dev.ringshard.rebalancer.plan.LargeObjectScan;
import dev.ringshard.ring.Transfer;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CancellationException;
import java.util.stream.Collectors;

/** Gets a job's planned moves as far as starting: their targets have a schema, the check finds nothing, and no row depends on a shard's own large objects. */
final class Preparation {

    private static final int NAPS_BETWEEN_CHECKS = 100;

    private final Connector connector;
    private final Term term;
    private final Pace pace;
    private final Progress progress;

    Preparation(Connector connector, Term term, Pace pace, Progress progress) {
        this.connector = connector;
        this.term = term;
        this.pace = pace;
        this.progress = progress;
    }

    /** Throws {@link MoveFailure} with every problem, if there is one. */
    void run(List<Move> planned) {
        List<Transfer> transfers = planned.stream().map(Move::transfer).toList();
        Set<String> targets = planned.stream().map(Move::target).collect(Collectors.toCollection(TreeSet::new));
        try (Sessions sessions = new Sessions(connector)) {
            Catalog catalog = new Catalog(sessions.home());
            ClusterState cluster = catalog.read();
            for (int naps = 0; ; naps++) {
                pace.checkpoint();
                if (catalog.revision() != cluster.revision() || naps % NAPS_BETWEEN_CHECKS == 0) {
                    cluster = catalog.read();
                }
                List<Shard> unready = targets.stream()
                        .map(cluster::shard)
                        .filter(shard -> !shard.ready())
                        .toList();
                if (unready.isEmpty()) {
                    break;
                }
                if (naps % NAPS_BETWEEN_CHECKS == 0) {
                    // The sources can be read once the targets are ready, unless the job is going to fail anyway.
                    if (naps == 0 || unready.stream().anyMatch(shard -> shard.problem() != null)) {
                        requireNone(Check.reportLasting(sessions, cluster, transfers));
                    }
                    awaitSchema(unready, naps > 0);
                }
                pace.nap();
            }
            progress.waiting(this, null);
            if (targets.stream()
                    .anyMatch(target -> !catalog.read()
                            .shard(target)
                            .url()
                            .equals(term.cluster().shard(target).url()))) {
                throw new CancellationException("A target's URL was corrected");
            }
            requireNone(Check.reportLasting(sessions, cluster, transfers));
            new LargeObjectConversion(term, pace).run(LargeObjectScan.runForJob(sessions, cluster, transfers));
        }
    }

    private void awaitSchema(List<Shard> unready, boolean tryAlone) {
        Shard shard = unready.getFirst();
        requireNone(unready.stream()
                .filter(Shard::leaving)
                .map(each -> "Shard " + each.name() + " was removed before it was ready.")
                .toList());
        progress.waiting(
                this,
                "shard " + shard.name() + " to get its schema from a running instance of the application"
                        + (shard.problem() == null ? "" : ". " + shard.problem()));
        if (tryAlone) {
            new Provisioner(connector, Migrations.NONE).provisionThoseWithSchema();
        }
    }

    private static void requireNone(List<String> problems) {
        if (!problems.isEmpty()) {
            throw new MoveFailure(String.join("\n", problems));
        }
    }
}
