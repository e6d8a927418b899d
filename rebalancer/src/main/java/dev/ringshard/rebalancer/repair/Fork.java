package dev.ringshard.rebalancer.repair;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.Trust;
import dev.ringshard.cluster.Sessions;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.DuplicateCheck;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.PositionStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Collectors;

/**
 * Makes copies of all of a cluster's shards an independent cluster: it gives them a new cluster id, and then
 * {@link Rebuild rebuilds} the catalog with their URLs. It writes to no database until it has shown each to be a copy.
 * A fork that stops half way is run again.
 */
public final class Fork {
    private static final String UNFINISHED = "its fork has not finished";

    private final Connector connector;

    public Fork(Connector connector) {
        this.connector = connector;
    }

    /** {@code copies} are the shards other than home. Throws {@link SetupException} if they cannot be forked. */
    public Rebuild.Report run(List<Shard> copies) {
        Rebuild rebuild = new Rebuild(connector, Duration.ZERO);
        try (Sessions sessions = new Sessions(connector)) {
            Session home = sessions.home();
            SchemaLock.take(home);
            ClusterState original = new Catalog(home)
                    .find()
                    .orElseThrow(() -> new SetupException(
                            "The database at spring.datasource.url has no Ringshard catalog.",
                            "Give the URL of the copy of home, restored with its schema ringshard."));
            requireEveryOwner(original, copies);
            copies.forEach(sessions::of);
            UUID storedId = Identity.of(home).orElseThrow(Trust::lost).cluster();
            boolean isResumed = !storedId.equals(original.id()) || isUnfinished(home);
            UUID newId = isResumed ? storedId : UUID.randomUUID();
            // A database with the new id has been shown to be a copy, and the catalog may have its URL by now.
            List<Session> unforked = sessions.all().stream()
                    .filter(shard -> !Identity.of(shard).equals(Optional.of(new Identity(newId, shard.shard()))))
                    .toList();
            unforked.forEach(shard -> new Identity(original.id(), shard.shard()).require(shard));
            requireCopies(original, sessions.all(), unforked);
            if (!isResumed) {
                requireConsistent(rebuild, copies);
            }
            home.transaction("", () -> {
                new Trust(home).withdraw(UNFINISHED);
                home.execute("""
                        UPDATE ringshard.shard SET standbys = '{}', configured_standbys = NULL, problem = NULL;
                        DELETE FROM ringshard.former_shard;
                        DELETE FROM ringshard.lease
                        """);
                setClusterId(home, newId);
            });
            sessions.all().forEach(shard -> setClusterId(shard, newId));
        }
        return rebuild.run(copies, true);
    }

    /** Returns whether a fork of the catalog on {@code home} has begun and not finished. */
    static boolean isUnfinished(Session home) {
        return home.isTrue("SELECT doubt = ? FROM ringshard.trust", UNFINISHED);
    }

    private static void requireEveryOwner(ClusterState cluster, List<Shard> copies) {
        List<String> givenNames = copies.stream().map(Shard::name).toList();
        List<String> missingNames = cluster.ring().rangesByShard().keySet().stream()
                .filter(name -> !name.equals(Connector.HOME) && !givenNames.contains(name))
                .sorted()
                .toList();
        if (!missingNames.isEmpty()) {
            throw new SetupException(
                    "No copy was given of shard " + String.join(", ", missingNames) + ". Nothing was changed.",
                    "Add "
                            + missingNames.stream()
                                    .map(name -> name + "=<the JDBC URL of its copy>")
                                    .collect(Collectors.joining(" "))
                            + ".");
        }
    }

    private void requireCopies(ClusterState cluster, List<Session> shards, List<Session> unforked) {
        List<SetupException> problems = new ArrayList<>();
        // The catalog's URL may be outdated, or unreachable from here. A cluster advances only its own shards.
        boolean allAdvanced = shards.stream().allMatch(shard -> new PositionStore(shard).hasAdvancedInCurrentRun());
        for (Session shard : unforked) {
            Shard listed = cluster.shards().get(shard.shard());
            // An instance that has run on a whole copy has stored the URL of its home in the catalog.
            boolean hasOwnUrl = allAdvanced && shard.shard().equals(Connector.HOME);
            if ((listed != null && !hasOwnUrl && DuplicateCheck.isReachedBy(connector, shard, listed.url()))
                    || (!allAdvanced && new PositionStore(shard).hasAdvancedInCurrentRun())) {
                problems.add(new SetupException(
                        "The database given as shard " + shard.shard()
                                + " is the original, not a copy. Nothing was changed.",
                        "Give the URL of a copy of it."));
            }
        }
        SetupException.throwAll(problems);
        if (allAdvanced && shards.getFirst().hasRow("SELECT FROM ringshard.lease WHERE expires_at >= now()")) {
            throw new SetupException(
                    "An application instance is using these databases. Nothing was changed.",
                    "Check that they are the copies, and stop it.");
        }
    }

    private static void requireConsistent(Rebuild rebuild, List<Shard> copies) {
        List<String> problems = rebuild.findForkProblems(copies);
        if (!problems.isEmpty()) {
            throw new SetupException(String.join("\n", problems), "Nothing was changed.");
        }
    }

    private static void setClusterId(Session shard, UUID id) {
        shard.update("UPDATE ringshard.identity SET cluster_id = ?", id);
    }
}
