package dev.ringshard.ownership;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Move;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ring.Ranges;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;

/** One shard's side of the moves, and so the ranges that it owns. A change belongs in the caller's transaction. */
public final class Ownership {

    /** The source's side goes from LEAVING to GONE or ABORTED, and the target's from INCOMING to OPEN or DROPPED. */
    public enum Side {
        LEAVING,
        GONE,
        ABORTED,
        INCOMING,
        OPEN,
        DROPPED;

        String sql() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private final Session shard;

    public Ownership(Session shard) {
        this.shard = shard;
    }

    public Ranges owned() {
        return Ranges.parse(shard.strings(
                        "SELECT coalesce(range_agg(last_word), '{}') FROM ringshard.transfer WHERE state = 'open'")
                .getFirst());
    }

    public Optional<Side> sideOf(Move move) {
        return shard.first(
                "SELECT state FROM ringshard.transfer WHERE move = ?", (row, n) -> side(row.getString(1)), move.id());
    }

    public MoveCopy getCopy(Move move) {
        return new MoveCopy(shard, move.id());
    }

    /** Returns whether no range has ever come here or set out to, and keeps that true until the transaction ends. */
    public boolean lockIfUnused() {
        shard.execute("SELECT ringshard.lock_ownership()");
        return !shard.hasRow("SELECT FROM ringshard.transfer WHERE ranges <> '{}'");
    }

    /** Gives a shard of a new cluster its first ranges, in place of any that an unfinished first start gave it. */
    public void assign(Ranges ranges) {
        shard.call("""
                SELECT ringshard.lock_ownership();
                DELETE FROM ringshard.transfer;
                INSERT INTO ringshard.transfer (move, peer, ranges, planned_on, state, last_word)
                    SELECT gen_random_uuid(), '', ranges, 0, 'open', ranges FROM CAST(? AS int4multirange) ranges;
                SELECT ringshard.write_constants()
                """, ranges.toString());
    }

    /** Marks the ranges as leaving, so that the guard logs their writes. Does nothing for a move that is known here. */
    public void capture(Move move, String fingerprint) {
        if (record(move, move.target(), Side.LEAVING)) {
            if (!move.ranges().minus(owned()).isEmpty()) {
                throw disagreement(move, "does not own all of");
            }
            shard.update("UPDATE ringshard.transfer SET fingerprint = ? WHERE move = ?", fingerprint, move.id());
            getCopy(move).register(false);
        }
    }

    /** Returns the state that the tables were in when the move was captured. */
    public String fingerprintAtCapture(Move move) {
        return shard.strings("SELECT fingerprint FROM ringshard.transfer WHERE move = ?", move.id())
                .getFirst();
    }

    /** Marks the ranges as incoming, unless they are. Refuses a move that has ended here, whose rows may be live. */
    public void expect(Move move) {
        record(move, move.source(), Side.INCOMING);
        if (sideOf(move).orElseThrow() != Side.INCOMING) {
            throw disagreement(move, "has ended its part in moving");
        }
        requireNotOwned(move);
        getCopy(move).register(true);
    }

    /** Throws unless the move's rows on this shard are mere copies. */
    public void requireNotOwned(Move move) {
        if (!move.ranges().intersect(owned()).isEmpty()) {
            throw disagreement(move, "owns some of");
        }
    }

    /** Records the ranges as gone. The commit that follows is the point of no return. */
    public Side giveUp(Move move) {
        return shift(move.id(), Side.LEAVING, Side.GONE);
    }

    /** Repeats a {@link #giveUp} that a failover has lost. The caller has seen the target say OPEN. */
    public void closeGateAndGiveUp(Move move) {
        // Prepared transactions survive a failover, and must not add copies after the clean-up.
        shard.execute("SET LOCAL lock_timeout = '1s'; LOCK TABLE ringshard.gate IN EXCLUSIVE MODE");
        giveUp(move);
    }

    /** Undoes {@link #giveUp}, and aborts the move. The caller has seen the target say DROPPED. */
    public void reclaim(Move move) {
        shard.call("""
                SELECT ringshard.lock_ownership();
                WITH aborted AS (UPDATE ringshard.transfer SET state = 'aborted', last_word = '{}'
                                 WHERE move = ? AND state = 'gone' RETURNING ranges, planned_on)
                INSERT INTO ringshard.transfer (move, peer, ranges, planned_on, state, last_word)
                SELECT gen_random_uuid(), '', ranges, planned_on, 'open', ranges FROM aborted;
                SELECT ringshard.write_constants()
                """, move.id());
    }

    /** Ends a move on its source, unless the ranges are gone. Returns ABORTED or GONE. */
    public Side abort(Move move) {
        record(move, move.target(), Side.ABORTED);
        return shift(move.id(), Side.LEAVING, Side.ABORTED);
    }

    /** Opens an incoming move's ranges if their copy is complete, and otherwise does nothing. The caller has seen the source say GONE. */
    public Side open(UUID move) {
        return shift(move, Side.INCOMING, Side.OPEN);
    }

    /** Takes the ranges that have arrived off the guard's slow path, which a hand-over has no time for. */
    public void settle() {
        shard.execute("SELECT ringshard.lock_ownership(); SELECT ringshard.write_constants()");
    }

    /** Ends a move on its target. The caller has seen the source say ABORTED. */
    public void drop(Move move) {
        record(move, move.source(), Side.DROPPED);
        shift(move.id(), Side.INCOMING, Side.DROPPED);
    }

    private boolean record(Move move, String peer, Side side) {
        shard.execute("SELECT ringshard.lock_ownership()");
        int added = shard.update("""
                INSERT INTO ringshard.transfer (move, peer, ranges, planned_on, state)
                VALUES (?, ?, ?::int4multirange, ?, ?) ON CONFLICT DO NOTHING
                """, move.id(), peer, move.ranges().toString(), move.plannedOn(), side.sql());
        shard.execute("SELECT ringshard.write_constants()");
        return added > 0;
    }

    private Side shift(UUID move, Side from, Side to) {
        String state = shard.strings("SELECT coalesce(ringshard.shift(?, ?, ?), '')", move, from.sql(), to.sql())
                .getFirst();
        if (state.isEmpty()) {
            throw new SetupException(
                    "Shard " + shard.shard() + " has no record of move " + move + ".",
                    "Was it restored from a backup? Restore all shards to one point in time.");
        }
        return side(state);
    }

    private static Side side(String state) {
        return Side.valueOf(state.toUpperCase(Locale.ROOT));
    }

    private SetupException disagreement(Move move, String how) {
        return new SetupException(
                "Shard %s %s the ranges of %s, though the catalog says otherwise.".formatted(shard.shard(), how, move),
                "Was a database restored from a backup? Restore all shards to one point in time.");
    }
}
