package dev.ringshard.ownership;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Finds the shards whose large object an OID can mean. A local object was created on the shard that had its row at the
 * time, so the candidates are the row's shard and the shards from which rows moved there while the object existed.
 */
public final class LargeObjectLocator {
    /** Routers create large objects on home, with an OID from here upwards. */
    public static final long MIN_RESERVED_OID = 3L << 30;

    /** SQL that gives an unused OID of the reserved range. */
    public static final String NEW_OID_SQL = "ringshard.allocate_large_object_oid(0)";

    private static final String INVENTORY_SQL = """
            SELECT move::text, peer, max_oid, unchecked FROM ringshard.large_object_move
            UNION ALL SELECT NULL, NULL, oid::int8, NULL FROM pg_catalog.pg_largeobject_metadata WHERE oid = ANY (?::int8[]::oid[])
            """;

    /**
     * Where an object can be.
     *
     * @param candidates the shards that have an object which the OID can mean
     * @param removedShard a shard that may have had the object, and was removed without a check for large objects
     */
    public record Location(
            SortedSet<String> candidates, @Nullable String removedShard) {

        public boolean isAmbiguous() {
            return candidates.size() > 1 || (removedShard != null && !candidates.isEmpty());
        }

        /** Returns the cause and the remedy of an ambiguous location. */
        public String describeAmbiguity() {
            return candidates.size() > 1
                    ? "Shards %s each have a different large object with that OID, and the row may have been written on any of them."
                                    .formatted(String.join(" and ", candidates))
                            + " Find the right content with lo_get on those shards, and write it to the row again through the application."
                    : "Shard %1$s was removed by an earlier release, and the object may have been there. If that shard had no large objects, run on every shard: DELETE FROM ringshard.unchecked_arrival WHERE peer = '%1$s'. Otherwise first write its objects to their rows again through the application."
                            .formatted(removedShard);
        }
    }

    private record Arrival(String move, String source, boolean unchecked) {}

    /** One shard's objects among the requested OIDs, and its completed moves. */
    private record Inventory(Set<Long> oids, List<Arrival> arrivals, Map<String, Long> maxOidByDeparture) {

        /** A move that the shard has no record of may have taken a reference to any object. */
        boolean mayHaveExported(long oid, String move) {
            return oid >= MIN_RESERVED_OID || oid <= maxOidByDeparture.getOrDefault(move, Long.MAX_VALUE);
        }
    }

    private final Collection<String> shards;
    private final Function<String, Session> sessions;
    private final long[] oids;
    private final Map<String, Inventory> inventories = new HashMap<>();

    /** It can locate only {@code oids}, and queries each of {@code shards} at most once, when it first needs it. */
    public LargeObjectLocator(Collection<String> shards, Function<String, Session> sessions, Collection<Long> oids) {
        this.shards = shards;
        this.sessions = sessions;
        this.oids = oids.stream().mapToLong(Long::longValue).toArray();
    }

    /** Returns every shard that has an object with the OID. */
    public SortedSet<String> findHolders(long oid) {
        SortedSet<String> holders = new TreeSet<>(shards);
        holders.removeIf(shard -> !holds(shard, oid));
        return holders;
    }

    /** {@code rowShard} has the row that contains {@code oid}, or is null if that is not known. */
    public Location locate(long oid, @Nullable String rowShard) {
        Set<String> visited = new HashSet<>(rowShard == null ? shards : List.of(rowShard));
        SortedSet<String> candidates = new TreeSet<>(visited);
        Deque<String> queue = new ArrayDeque<>(visited);
        String removedShard = null;
        while (!queue.isEmpty()) {
            for (Arrival arrival : getInventory(queue.removeFirst()).arrivals()) {
                boolean removed = isRemoved(arrival);
                removedShard = removed && arrival.unchecked() ? arrival.source() : removedShard;
                for (String source : removed ? shards : List.of(arrival.source())) {
                    if (removed
                            ? mayHaveExportedAnywhere(source, oid)
                            : getInventory(source).mayHaveExported(oid, arrival.move())) {
                        candidates.add(source);
                    }
                    if (visited.add(source)) {
                        queue.add(source);
                    }
                }
            }
        }
        if (oid >= MIN_RESERVED_OID) {
            candidates.add(Connector.HOME);
            removedShard = null;
        }
        candidates.removeIf(shard -> !holds(shard, oid));
        return new Location(candidates, removedShard);
    }

    /** A new shard may have taken the name of a removed one. */
    private boolean isRemoved(Arrival arrival) {
        return !arrival.source().equals(Connector.HOME)
                && !(shards.contains(arrival.source())
                        && getInventory(arrival.source()).maxOidByDeparture().containsKey(arrival.move()));
    }

    /** Home loses the record of its moves when its catalog is rebuilt. */
    private boolean mayHaveExportedAnywhere(String shard, long oid) {
        Inventory inventory = getInventory(shard);
        Set<String> moves = inventory.maxOidByDeparture().keySet();
        return moves.isEmpty()
                ? shard.equals(Connector.HOME)
                : moves.stream().anyMatch(move -> inventory.mayHaveExported(oid, move));
    }

    private boolean holds(String shard, long oid) {
        return getInventory(shard).oids().contains(oid);
    }

    private Inventory getInventory(String shard) {
        return inventories.computeIfAbsent(shard, this::readInventory);
    }

    private Inventory readInventory(String shard) {
        Inventory inventory = new Inventory(new HashSet<>(), new ArrayList<>(), new HashMap<>());
        sessions.apply(shard)
                .list(
                        INVENTORY_SQL,
                        (row, _) -> {
                            String move = row.getString(1);
                            if (move == null) {
                                inventory.oids().add(row.getLong(3));
                            } else if (row.getObject(3) == null) {
                                inventory.arrivals().add(new Arrival(move, row.getString(2), row.getBoolean(4)));
                            } else {
                                inventory.maxOidByDeparture().put(move, row.getLong(3));
                            }
                            return true;
                        },
                        (Object) oids);
        return inventory;
    }
}
