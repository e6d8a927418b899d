package dev.ringshard.ownership;

import dev.ringshard.jdbc.Session;
import dev.ringshard.ring.Ranges;
import java.util.UUID;

/**
 * The state of one shard's rows of one move. It is replicated in order with those rows, so after a failover it tells
 * whether the promoted server has them. A change belongs in the caller's transaction.
 */
public record MoveCopy(Session shard, UUID move) {

    /** Records that the shard's rows in {@code ranges}, which it does not own, are about to be deleted. */
    public static void discardAll(Session shard, Ranges ranges) {
        shard.update("""
                DELETE FROM ringshard.move_copy c USING ringshard.transfer t
                WHERE t.move = c.move AND state NOT IN ('leaving', 'incoming') AND ranges && ?::int4multirange
                """, ranges.toString());
    }

    void register(boolean incomplete) {
        shard.update(
                "INSERT INTO ringshard.move_copy (move, incomplete) VALUES (?, ?) ON CONFLICT DO NOTHING",
                move,
                incomplete);
    }

    /** Returns whether the move's rows are recorded here, and their deletion has not begun. */
    public boolean exists() {
        return readFlag("true");
    }

    /** Returns whether this is the target's copy, and lacks the last drain. */
    public boolean isIncomplete() {
        return readFlag("incomplete");
    }

    /** Lets the target's copy be opened. It must commit with the last drain, or after it. */
    public void markComplete() {
        shard.update("UPDATE ringshard.move_copy SET incomplete = false WHERE move = ?", move);
    }

    /** Keeps the target's copy from being opened, unless it is open already. */
    public void markIncomplete() {
        shard.call("""
                SELECT ringshard.lock_ownership();
                UPDATE ringshard.move_copy SET incomplete = true
                WHERE move = ? AND move IN (SELECT move FROM ringshard.transfer WHERE state = 'incoming')
                """, move);
    }

    /** Makes the source refuse the moving keys after a promotion, until {@link #clearHandOver}. */
    public void beginHandOver() {
        register(false);
        shard.update(
                "UPDATE ringshard.move_copy SET hand_over_timeline = ringshard.current_timeline() WHERE move = ?",
                move);
    }

    public void clearHandOver() {
        shard.update("UPDATE ringshard.move_copy SET hand_over_timeline = NULL WHERE move = ?", move);
    }

    /** Returns whether the source was promoted after {@link #beginHandOver}, and so has refused the moving keys since. */
    public boolean wasPromotedDuringHandOver() {
        return readFlag("hand_over_timeline <> ringshard.current_timeline()");
    }

    public boolean wasPromotedDuringMove() {
        return readFlag("first_timeline <> ringshard.current_timeline()");
    }

    private boolean readFlag(String expression) {
        return shard.isTrue("SELECT " + expression + " FROM ringshard.move_copy WHERE move = ?", move);
    }
}
