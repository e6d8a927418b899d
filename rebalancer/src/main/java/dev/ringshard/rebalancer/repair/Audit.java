package dev.ringshard.rebalancer.repair;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.Trust;
import dev.ringshard.cluster.Agreement;
import dev.ringshard.cluster.Probe;
import dev.ringshard.cluster.Sessions;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Identity;
import dev.ringshard.rebalancer.plan.LargeObjectScan;
import dev.ringshard.rebalancer.repair.Finding.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Looks for everything that is wrong with a cluster, on sessions that cannot write. A job may be running. */
public final class Audit {

    /**
     * What an audit found.
     *
     * @param skipped what could not be checked just now, and why
     */
    public record Report(boolean clean, List<Finding> findings, List<String> skipped) {}

    /** An audit that queued for a lock would hold up everyone behind it. */
    private static final String READ_ONLY = "SET default_transaction_read_only = on; SET lock_timeout = '5s'";

    private final Connector connector;

    public Audit(Connector connector) {
        this.connector = connector;
    }

    public Report run() {
        List<Finding> findings = new ArrayList<>();
        List<String> skipped = new ArrayList<>();
        try (Session home = connector.openHome()) {
            home.execute(READ_ONLY);
            Optional<ClusterState> cluster = new Catalog(home).find().filter(ClusterState::founded);
            if (cluster.isEmpty() || !Identity.FORMAT.isWholeOn(home)) {
                findings.add(new Finding(
                        Kind.CATALOG,
                        Connector.HOME,
                        null,
                        "Home has no complete catalog, so nothing else was checked.",
                        "If the application has never started here, start it. Otherwise: " + Trust.REBUILD));
            } else {
                checkCatalog(home, cluster.get(), findings);
                checkShards(home, cluster.get(), findings, skipped);
            }
        } catch (ShardException e) {
            findings.add(unreachable(e.shard(), String.valueOf(e.getMessage())));
        }
        return new Report(findings.isEmpty(), List.copyOf(findings), List.copyOf(skipped));
    }

    private void checkCatalog(Session home, ClusterState cluster, List<Finding> findings) {
        try {
            new Trust(home).require();
        } catch (SetupException e) {
            findings.add(new Finding(Kind.CATALOG, Connector.HOME, null, e.problem(), e.action()));
        }
        Agreement agreement = Agreement.of(home, Agreement.probing(connector));
        agreement
                .disputes()
                .forEach((shard, dispute) ->
                        findings.add(new Finding(Kind.OWNERSHIP, shard, null, dispute, Agreement.CURE)));
        agreement
                .homeLoss()
                .ifPresent(reason -> findings.add(new Finding(
                        Kind.RESTORE,
                        Connector.HOME,
                        null,
                        "The catalog on home is old: " + reason + ".",
                        Trust.REMEDIES)));
        findings.addAll(RestoreAudit.findCopiesAndRestores(connector, home, cluster));
    }

    /** One shard at a time, since each is scanned. */
    private void checkShards(Session home, ClusterState cluster, List<Finding> findings, List<String> skipped) {
        SequenceAudit sequences = new SequenceAudit(home, cluster.tables());
        List<String> checkedShards = new ArrayList<>();
        Probe.each(connector, cluster.id(), cluster.shards().values(), shard -> true)
                .forEach((name, probe) -> {
                    if (probe.error() != null) {
                        findings.add(unreachable(name, probe.error()));
                    } else if (!cluster.shard(name).ready()) {
                        skipped.add("Shard " + name + " is not ready yet.");
                    } else {
                        try (Session shard =
                                connector.open(name, cluster.shard(name).url())) {
                            shard.execute(READ_ONLY);
                            new SchemaAudit(home, shard, findings, skipped).run();
                            new RowAudit(home, shard, findings, skipped).run(cluster);
                            sequences.readShard(shard);
                            checkedShards.add(name);
                        } catch (ShardException e) {
                            findings.add(unreachable(e.shard(), String.valueOf(e.getMessage())));
                        }
                    }
                });
        for (String name : checkedShards) {
            try (Session shard = connector.open(name, cluster.shard(name).url())) {
                shard.execute(READ_ONLY);
                sequences.checkPositions(shard);
            } catch (ShardException e) {
                findings.add(unreachable(e.shard(), String.valueOf(e.getMessage())));
            }
        }
        if (cluster.shards().values().stream()
                .allMatch(shard -> !shard.ready() || checkedShards.contains(shard.name()))) {
            checkLargeObjects(cluster, findings, skipped);
        }
        if (!sequences.getFindings().isEmpty() && SchemaLock.holder(home).isPresent()) {
            skipped.add("The sequences were not compared, because an instance is migrating or preparing shards.");
        } else {
            findings.addAll(sequences.getFindings());
        }
    }

    private void checkLargeObjects(ClusterState cluster, List<Finding> findings, List<String> skipped) {
        try (Sessions sessions = new Sessions(connector)) {
            cluster.shards().values().stream()
                    .filter(Shard::ready)
                    .forEach(shard -> sessions.of(shard).execute(READ_ONLY));
            for (LargeObjectScan.Problem problem :
                    LargeObjectScan.runForAudit(sessions, cluster).getProblems()) {
                findings.add(new Finding(
                        Kind.ROWS, problem.shard(), problem.table(), problem.description(), problem.remedy()));
            }
        } catch (ShardException e) {
            skipped.add("The references to large objects were not checked. " + e.getMessage());
        }
    }

    private static Finding unreachable(String shard, String problem) {
        return new Finding(
                Kind.UNREACHABLE, shard, null, problem, "Mend that and audit again: the shard has not been checked.");
    }
}
