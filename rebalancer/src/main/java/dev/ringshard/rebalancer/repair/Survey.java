package dev.ringshard.rebalancer.repair;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.cluster.Sessions;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.Position;
import dev.ringshard.ownership.PositionStore;
import dev.ringshard.ownership.RestoreCheck;
import dev.ringshard.ownership.Testimony;
import dev.ringshard.ownership.Witness;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.schema.Mark;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * What the shards say the catalog should be.
 *
 * @param sessions one for each shard, home first
 * @param testimonies of each shard, and of home unless it has lost its record
 * @param lostHandOvers the moves that {@code testimonies} show as already recovered from a failover
 * @param settings the newest weights and sequence blocks that anyone remembers
 */
record Survey(
        UUID cluster,
        KeyFamily family,
        List<ShardedTable> tables,
        List<Session> sessions,
        Map<String, Testimony> testimonies,
        List<Move> lostHandOvers,
        Tiling tiling,
        Summary settings) {

    /** Changes nothing. Throws {@link SetupException} unless the databases are the shards of one cluster. */
    static Survey of(Sessions open, List<Shard> others) {
        Session home = open.home();
        Optional<Identity> own = Identity.FORMAT.isWholeOn(home) ? Identity.of(home) : Optional.empty();
        UUID cluster = own.map(Identity::cluster)
                .or(() -> Mark.allOn(home).stream().map(Mark::cluster).findFirst())
                .or(() -> others.stream()
                        .flatMap(shard -> Identity.of(open.of(shard)).stream())
                        .map(Identity::cluster)
                        .findFirst())
                .orElseThrow(() -> new SetupException(
                        "None of the databases has ever been a shard.",
                        "Check spring.datasource.url and the shards' URLs."));
        List<Session> recorded = new ArrayList<>(own.isPresent() ? List.of(home) : List.of());
        others.forEach(shard -> recorded.add(open.of(shard)));
        Map<String, Testimony> testimonies = new TreeMap<>();
        for (Session shard : recorded) {
            new Identity(cluster, shard.shard()).require(shard);
            testimonies.put(shard.shard(), Testimony.of(shard, cluster).orElseThrow());
        }
        List<Witness> witnesses =
                testimonies.values().stream().map(Testimony::witness).toList();
        LostHandOvers lost = LostHandOvers.find(recorded, testimonies);
        Tiling tiling = new Tiling(lost.testimonies(), Summary.ofNewest(home, witnesses.stream()));
        List<Mark> marks = marks(open.all(), tiling);
        Stream<Witness> catalog = new Catalog(home).find().stream().map(found -> Witness.ofCatalog(home));
        return new Survey(
                cluster,
                marks.getFirst().family(),
                marks.stream().map(Mark::table).toList(),
                open.all(),
                lost.testimonies(),
                lost.moves(),
                tiling,
                Summary.ofNewest(home, Stream.concat(witnesses.stream(), catalog)));
    }

    /** Home may have an older schema, and so may a shard that owns nothing. So the other owners come first. */
    private static List<Mark> marks(List<Session> sessions, Tiling tiling) {
        List<Mark> marks = new ArrayList<>();
        Stream.concat(owners(sessions, tiling).stream(), Stream.of(sessions.getFirst()))
                .flatMap(shard -> Mark.allOn(shard).stream())
                .forEach(mark -> {
                    if (marks.stream()
                            .map(Mark::table)
                            .noneMatch(known -> known.id() == mark.table().id()
                                    || known.name().equals(mark.table().name()))) {
                        marks.add(mark);
                    }
                });
        if (marks.isEmpty()) {
            throw new SetupException(
                    "No shard that owns rows has a sharded table.", "Give all of the cluster's shards.");
        }
        return marks;
    }

    private static List<Session> owners(List<Session> sessions, Tiling tiling) {
        return sessions.stream()
                .skip(1)
                .filter(shard -> !tiling.rangesOf(shard.shard()).isEmpty())
                .toList();
    }

    Session home() {
        return sessions.getFirst();
    }

    /** Returns the shards other than home that own something. */
    List<Session> otherOwners() {
        return owners(sessions, tiling);
    }

    /** A shard that no one remembers has either just joined, or been removed. */
    double weightOf(String shard) {
        return settings.member(shard)
                .map(Summary.Member::weight)
                .orElse(tiling.rangesOf(shard).isEmpty() ? 0.0 : 1.0);
    }

    /** Returns, for each shard that is older than another knows it, the latest position that it lacks. */
    Map<String, Position> findLostPositions() {
        List<Map<String, Position>> records = sessions.stream()
                .map(shard -> new PositionStore(shard).readPeerPositions())
                .toList();
        Map<String, Position> lost = new TreeMap<>();
        sessions.forEach(shard -> new PositionStore(shard)
                .findLost(RestoreCheck.selectPositions(shard.shard(), records))
                .ifPresent(position -> lost.put(shard.shard(), position)));
        return lost;
    }

    /** Returns how many rows of a table a shard holds outside its ranges. */
    long copies(Session shard, ShardedTable table) {
        return Strays.in(shard, table, family, tiling.rangesOf(shard.shard())).foreign();
    }
}
