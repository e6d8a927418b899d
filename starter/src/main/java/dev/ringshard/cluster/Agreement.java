package dev.ringshard.cluster;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Moves;
import dev.ringshard.catalog.Trust;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Lanes;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.Ownership.Side;
import dev.ringshard.ownership.RestoreCheck;
import dev.ringshard.ownership.Testimony;
import dev.ringshard.ownership.Witness;
import dev.ringshard.ring.Ranges;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Compares the catalog with what the shards say, while a job may be running.
 *
 * @param disputes a sentence for each shard that contradicts the catalog
 * @param homeLoss why home is older than a shard knows it, if it is
 */
public record Agreement(Map<String, String> disputes, Optional<String> homeLoss) {

    public static final String CURE = "If home was restored from a backup: " + Trust.REBUILD
            + " If another shard was, restore it to a later moment, or all shards to one moment.";

    /** Changes nothing. {@code ask} returns the testimony of each shard that answers. */
    public static Agreement of(Session home, Function<ClusterState, Map<String, Testimony>> ask) {
        Catalog catalog = new Catalog(home);
        Set<String> suspects = Set.of();
        long suspectedAt = -1;
        while (true) {
            ClusterState cluster = catalog.read();
            List<Move> underWay = new Moves(home).underWay();
            Map<String, Testimony> shards = new TreeMap<>(ask.apply(cluster));
            Map<String, String> disputes = new TreeMap<>();
            shards.forEach((name, shard) -> dispute(cluster, underWay, shards, name, shard)
                    .ifPresent(how -> disputes.put(name, "Shard " + name + " " + how + ".")));
            // The shards answer at different moments. So a dispute counts only if it outlasts a whole round in which
            // the catalog stood still.
            boolean still = catalog.revision() == cluster.revision();
            if (disputes.isEmpty() || (still && suspectedAt == cluster.revision())) {
                disputes.keySet().retainAll(suspects);
                return new Agreement(disputes, findHomeLoss(home, shards));
            }
            suspects = disputes.keySet();
            suspectedAt = cluster.revision();
        }
    }

    /** Asks all of the catalog's shards at once, and leaves out the silent ones. */
    public static Function<ClusterState, Map<String, Testimony>> probing(Connector connector) {
        return cluster -> {
            Map<String, Testimony> answers = new HashMap<>();
            Probe.each(
                            connector,
                            cluster.id(),
                            cluster.shards().values(),
                            shard -> Testimony.inBrief(shard, cluster.id()))
                    .forEach((name, result) -> Optional.ofNullable(result.value())
                            .flatMap(Function.identity())
                            .ifPresent(testimony -> answers.put(name, testimony)));
            return answers;
        };
    }

    /** Asks the shards on sessions that are open. */
    public static Function<ClusterState, Map<String, Testimony>> asking(List<Session> shards) {
        return cluster -> {
            Map<String, Testimony> answers = new ConcurrentHashMap<>();
            Lanes.each(
                    shards,
                    shard -> Testimony.inBrief(shard, cluster.id())
                            .ifPresent(testimony -> answers.put(shard.shard(), testimony)));
            return answers;
        };
    }

    /** Throws {@link SetupException} unless the catalog may be acted on, and no shard contradicts it. */
    public static void require(Session home, Function<ClusterState, Map<String, Testimony>> ask) {
        SetupException.throwAll(requireCurrentHome(home, ask).disputes.values().stream()
                .map(dispute -> new SetupException(dispute, CURE))
                .toList());
    }

    /** Throws {@link SetupException} if the catalog is in doubt. One that proves to be old is put in doubt. */
    static Agreement requireCurrentHome(Session home, Function<ClusterState, Map<String, Testimony>> ask) {
        new Trust(home).require();
        Agreement agreement = of(home, ask);
        agreement.homeLoss.ifPresent(reason -> {
            throw new Trust(home).withdraw(reason);
        });
        return agreement;
    }

    /** Throws {@link SetupException} if a database that is to join is a shard of a later state of this cluster. */
    public static void requireNotAheadOfHome(Session home, Session joining) {
        of(home, asking(List.of(joining))).homeLoss.ifPresent(reason -> {
            throw new SetupException(
                    "The database is a shard of this cluster already, and the catalog is outdated: " + reason + ".",
                    Trust.REMEDIES + " If the shard was removed and its rows are not needed, give an empty database.");
        });
    }

    /** Home is read after the shards, since everything that they know of it was committed there first. */
    private static Optional<String> findHomeLoss(Session home, Map<String, Testimony> shards) {
        long revision = new Catalog(home).revision();
        long referenceVersion = Testimony.readReferenceVersion(home);
        return shards.entrySet().stream()
                .flatMap(entry -> {
                    Testimony shard = entry.getValue();
                    boolean isNewer = shard.witness().revision() > revision
                            || (!shard.owned().isEmpty() && shard.referenceVersion() > referenceVersion);
                    return isNewer
                            ? Stream.of(Witness.knowsBetter(entry.getKey()))
                            : RestoreCheck.findHomeLoss(home, entry.getKey(), shard.homePosition()).stream();
                })
                .findFirst();
    }

    private static Optional<String> dispute(
            ClusterState cluster, List<Move> underWay, Map<String, Testimony> shards, String name, Testimony shard) {
        if (shard.witness().revision() > cluster.revision()) {
            return Optional.of("has seen a newer catalog than the one on home");
        }
        Ranges expected = cluster.ring().rangesOf(name);
        for (Move move : underWay) {
            Testimony target = shards.get(move.target());
            boolean arrived = target != null && target.says(move.id(), Side.OPEN);
            if (move.source().equals(name) && (arrived || shard.says(move.id(), Side.GONE))) {
                expected = expected.minus(move.ranges());
            } else if (move.target().equals(name) && arrived) {
                expected = expected.plus(move.ranges());
            }
        }
        if (!expected.equals(shard.owned())) {
            return Optional.of("and the catalog disagree on the ranges that it owns");
        }
        return shard.entries().stream()
                .filter(entry -> entry.side() == Side.LEAVING
                        && underWay.stream().noneMatch(move -> move.id().equals(entry.move())))
                .findFirst()
                .map(entry ->
                        "is moving ranges to shard " + entry.peer() + ", and the catalog has no such move under way");
    }
}
