package dev.ringshard.ownership;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ring.Ranges;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * All that a shard knows of the ring, in one snapshot.
 *
 * @param referenceVersion the number of writes that its reference tables have had
 * @param homePosition the last position of home that was recorded on it
 */
public record Testimony(
        Ranges owned,
        List<Entry> entries,
        Witness witness,
        long referenceVersion,
        @Nullable Position homePosition) {

    /** The shard's side of one move. Its first ranges count as a move that was planned on version 0. */
    public record Entry(UUID move, String peer, Ranges ranges, long plannedOn, Ownership.Side side) {}

    /** Returns nothing for a database that is no shard of the cluster. */
    public static Optional<Testimony> of(Session shard, UUID cluster) {
        return read(shard, cluster, "ranges");
    }

    /** The same, with no ranges in the entries. Those of all the moves that a shard has ever made can be millions. */
    public static Optional<Testimony> inBrief(Session shard, UUID cluster) {
        return read(shard, cluster, "'{}'");
    }

    private static Optional<Testimony> read(Session shard, UUID cluster, String rangesSql) {
        return Identity.of(shard)
                .filter(identity -> identity.cluster().equals(cluster))
                .map(_ -> {
                    Position homePosition =
                            new PositionStore(shard).readPeerPositions().get(Connector.HOME);
                    return shard.transaction(
                            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY",
                            () -> new Testimony(
                                    new Ownership(shard).owned(),
                                    entries(shard, rangesSql),
                                    Witness.on(shard),
                                    readReferenceVersion(shard),
                                    homePosition));
                });
    }

    public static long readReferenceVersion(Session shard) {
        return shard.number("SELECT version FROM ringshard.reference_state");
    }

    public boolean says(UUID move, Ownership.Side side) {
        return entries.stream().anyMatch(entry -> entry.move().equals(move) && entry.side() == side);
    }

    private static List<Entry> entries(Session shard, String rangesSql) {
        return shard.list(
                "SELECT move, peer, " + rangesSql + ", planned_on, upper(state COLLATE \"C\") FROM ringshard.transfer",
                (row, n) -> new Entry(
                        row.getObject(1, UUID.class),
                        row.getString(2),
                        Ranges.parse(row.getString(3)),
                        row.getLong(4),
                        Ownership.Side.valueOf(row.getString(5))));
    }
}
