package dev.ringshard.ownership;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Trust;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import java.sql.SQLException;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Detects a database that is older than the rest of its cluster: a copy, a restored backup, or a promoted standby that
 * was lagging. That database is refused, and no other.
 */
public final class RestoreCheck {
    /** PostgreSQL's cannot_connect_now. It is transient, so jobs wait for the shard as for one that is down. */
    private static final String REFUSED = "57P03";

    private RestoreCheck() {}

    /** Returns why home is older than {@code shard} knows it, as the end of "the catalog is not used, because". */
    public static Optional<String> findHomeLoss(Session home, String shard, @Nullable Position recordedOnShard) {
        return new PositionStore(home)
                .findLost(Stream.ofNullable(recordedOnShard).toList())
                .map(lost -> Witness.knowsBetter(shard) + ": home " + describeLoss(lost));
    }

    /** Returns the refusal of a shard other than home that lacks one of the positions recorded for it. */
    public static Optional<ShardException> findShardLoss(Session shard, Collection<Position> recorded) {
        return new PositionStore(shard)
                .findLost(recorded)
                .map(lost -> createRefusal(shard, "it " + describeLoss(lost) + ". " + describeRemedy(shard, lost)));
    }

    /** The call has an argument if {@code lost} is ahead of the shard's clock, since the default would not cover it. */
    public static String describeRemedy(Session shard, Position lost) {
        String lostAt = lost.toInstant().toString();
        return "If it is a copy, correct the URL; a copy of a whole cluster needs the rebalancer's fork command."
                + " If it was restored or failed over, recover it to a later point. Or, unless a job has changed its"
                + " ranges since, run this on it to go on without those writes: SELECT ringshard.accept_data_loss("
                + (shard.isTrue("SELECT ?::timestamptz > clock_timestamp()", lostAt) ? "'" + lostAt + "'" : "")
                + ").";
    }

    /** Checks {@code home} and {@code shard} against each other. A home that is older is put in doubt. */
    public static void requireSameHistory(Session home, Session shard) {
        findHomeLoss(
                        home,
                        shard.shard(),
                        new PositionStore(shard).readPeerPositions().get(Connector.HOME))
                .ifPresent(reason -> {
                    throw new Trust(home).withdraw(reason);
                });
        requirePositions(shard, List.of(new PositionStore(home).readPeerPositions()));
    }

    /** Throws the refusal of {@link #findShardLoss}. {@code records} are the peer positions of other shards. */
    public static void requirePositions(Session shard, Collection<Map<String, Position>> records) {
        findShardLoss(shard, selectPositions(shard.shard(), records)).ifPresent(refusal -> {
            throw refusal;
        });
    }

    /** Returns the positions that {@code records} have for the shard. */
    public static List<Position> selectPositions(String shard, Collection<Map<String, Position>> records) {
        return records.stream()
                .flatMap(positions -> Stream.ofNullable(positions.get(shard)))
                .toList();
    }

    /** Throws the refusal of {@link #findRangeMismatch}. */
    public static void requireRanges(Session shard, ClusterState cluster) {
        findRangeMismatch(shard, cluster).ifPresent(refusal -> {
            throw refusal;
        });
    }

    /**
     * Returns the refusal of a shard whose ranges are not those of the ring, apart from moves that the ring may not have
     * yet. So {@code cluster} may be of any age, and must have been read before this call.
     */
    public static Optional<ShardException> findRangeMismatch(Session shard, ClusterState cluster) {
        if (!shard.isTrue("""
                SELECT (owned - expected) + (expected - owned) <@ recent
                FROM CAST(? AS pg_catalog.int4multirange) expected, (
                    SELECT coalesce(range_agg(last_word) FILTER (WHERE state = 'open'), '{}') AS owned,
                           coalesce(range_agg(last_word) FILTER (WHERE planned_on >= ?), '{}') AS recent
                    FROM ringshard.transfer) stored
                """, cluster.ring().rangesOf(shard.shard()).toString(), cluster.oldestPlanVersion())) {
            return Optional.of(
                    createRefusal(
                            shard,
                            "it does not own the ranges that ring version %d gives it, so it is a copy or a backup from before a"
                                            .formatted(cluster.ring().version())
                                    + " rebalance. "
                                    + (shard.shard().equals(Connector.HOME)
                                            ? Trust.REBUILD
                                            : "Correct its URL, recover it to a later point, or restore all shards to one point.")));
        }
        return Optional.empty();
    }

    public static ShardException createRefusal(Session shard, String reason) {
        return new ShardException(shard.shard(), new SQLException(reason, REFUSED));
    }

    public static String describeLoss(Position lost) {
        return "lacks writes that it had at " + lost.toInstant().truncatedTo(ChronoUnit.SECONDS)
                + ", so it is a copy, a restored backup or a standby that was lagging";
    }
}
