package dev.ringshard.ownership;

import static java.util.stream.Collectors.toMap;

import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.springframework.jdbc.core.RowMapper;

/**
 * The {@link Position}s on one shard: its own history, and those recorded for other shards. A shard whose format
 * predates positions reads as having none. The session must be in autocommit mode.
 */
public final class PositionStore {
    private static final List<String> UNDEFINED_OBJECT_STATES = List.of("42P01", "42883", "3F000");

    private final Session shard;

    public PositionStore(Session shard) {
        this.shard = shard;
    }

    /** Returns the empty string if the shard's format predates positions. */
    public String readCurrentRun() {
        return query("SELECT ringshard.current_run()", (row, _) -> row.getString(1)).stream()
                .findFirst()
                .orElse("");
    }

    /** Returns whether the position has advanced in the current run, which means that a cluster has used this database. */
    public boolean hasAdvancedInCurrentRun() {
        return !query("SELECT FROM ringshard.position_history WHERE run = ringshard.current_run()", (_, _) -> true)
                .isEmpty();
    }

    public boolean hasAcceptedLoss() {
        return !query("SELECT FROM ringshard.position_history WHERE run = ''", (_, _) -> true)
                .isEmpty();
    }

    /** Returns the time of the last position, or 0. */
    public long readLastMillis() {
        return query("SELECT max(millis) FROM ringshard.position_history WHERE run <> ''", (row, _) -> row.getLong(1))
                .stream()
                .findFirst()
                .orElse(0L);
    }

    /** Returns the positions recorded here, by shard name. */
    public Map<String, Position> readPeerPositions() {
        return readPeerPositions("true");
    }

    /** Like {@link #readPeerPositions()}, but only those recorded in the current run, and so never copied from elsewhere. */
    public Map<String, Position> readPeerPositionsOfCurrentRun() {
        return readPeerPositions("local_run = ringshard.current_run()");
    }

    private Map<String, Position> readPeerPositions(String condition) {
        return query(
                        "SELECT peer, run, millis FROM ringshard.peer_position WHERE xmin = written_by AND "
                                + condition,
                        (row, _) -> Map.entry(row.getString(1), new Position(row.getString(2), row.getLong(3))))
                .stream()
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    /** Returns the latest of {@code recorded} that this history lacks. They must have been read before this call. */
    public Optional<Position> findLost(Collection<Position> recorded) {
        if (recorded.isEmpty()) {
            return Optional.empty();
        }
        List<Position> history = query(
                "SELECT run, millis FROM ringshard.position_history WHERE run = '' OR run = ANY (?)",
                (row, _) -> new Position(row.getString(1), row.getLong(2)),
                (Object) recorded.stream().map(Position::run).toArray(String[]::new));
        return recorded.stream()
                .filter(position -> history.stream()
                        .noneMatch(last -> (last.run().isEmpty() || last.run().equals(position.run()))
                                && last.millis() >= position.millis()))
                .max(Comparator.comparingLong(Position::millis));
    }

    /** Commits a new position. It is durable on return, so no crash and no synchronous failover can lose it. */
    public Position advance() {
        return shard.first(
                        "SELECT run, millis FROM ringshard.advance_position()",
                        (row, _) -> new Position(row.getString(1), row.getLong(2)))
                .orElseThrow();
    }

    /** Records other shards' positions. It waits for no standby, since the next call replaces a record that was lost. */
    public void record(Map<String, Position> positions) {
        List<Map.Entry<String, Position>> entries = List.copyOf(positions.entrySet());
        shard.call(
                """
                SELECT set_config('synchronous_commit', 'local', true);
                INSERT INTO ringshard.peer_position AS old
                SELECT *, ringshard.current_run(), pg_current_xact_id()::xid FROM unnest(?::text[], ?::text[], ?::int8[]) ORDER BY 1
                ON CONFLICT (peer) DO UPDATE
                SET (run, millis, local_run, written_by) = (excluded.run, excluded.millis, excluded.local_run, excluded.written_by)
                WHERE old.millis < excluded.millis OR old.xmin <> old.written_by
                """,
                entries.stream().map(Map.Entry::getKey).toArray(String[]::new),
                entries.stream().map(entry -> entry.getValue().run()).toArray(String[]::new),
                entries.stream().mapToLong(entry -> entry.getValue().millis()).toArray());
    }

    /** Makes the history count as including {@code lost} and every earlier position. */
    public void acceptLoss(Position lost) {
        Instant through = lost.toInstant();
        shard.call(
                "SELECT ringshard.accept_data_loss(greatest(?::timestamptz, clock_timestamp()))", through.toString());
    }

    private <T> List<T> query(String sql, RowMapper<T> mapper, Object... arguments) {
        try {
            return shard.list(sql, mapper, arguments);
        } catch (ShardException e) {
            if (UNDEFINED_OBJECT_STATES.contains(e.sqlState())) {
                return List.of();
            }
            throw e;
        }
    }
}
