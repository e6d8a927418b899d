package dev.ringshard.cluster;

import dev.ringshard.catalog.Move;
import dev.ringshard.ownership.Ownership.Side;
import dev.ringshard.ownership.Term;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives a move's ranges exactly one owner again after either end failed over to a standby that lacked part of the
 * hand-over. It acts only on the two shards' own records, and may be repeated at any point.
 */
public record FailoverRecovery(Term term) {

    private static final Logger log = LoggerFactory.getLogger(FailoverRecovery.class);

    /** Returns the source's side afterwards: LEAVING also if it has no record of {@code move}. */
    public Side reconcile(Move move) {
        Side side = readSourceSide(move);
        if (side == Side.LEAVING
                && term.decide(move.source(), source -> source.getCopy(move).wasPromotedDuringHandOver())) {
            recoverSource(move);
        } else if (side == Side.GONE
                && term.decide(move.source(), source -> source.getCopy(move).exists())) {
            recoverTarget(move);
        }
        return readSourceSide(move);
    }

    private Side readSourceSide(Move move) {
        return term.decide(move.source(), source -> source.sideOf(move)).orElse(Side.LEAVING);
    }

    /** The previous primary may have given the ranges up. This one has accepted no write to them. */
    private void recoverSource(Move move) {
        // A router that the previous primary redirected could still open the target's copy.
        boolean opened = term.decide(move.target(), target -> {
            target.getCopy(move).markIncomplete();
            return target.sideOf(move).filter(Side.OPEN::equals).isPresent();
        });
        if (opened) {
            log.warn("Shard {} lost the hand-over of {} in a failover. Recording it again", move.source(), move);
            term.change(move.source(), source -> source.closeGateAndGiveUp(move));
        } else if (move.state() == Move.State.CLEANING_UP) {
            term.change(move.source(), source -> source.abort(move));
        } else {
            term.change(move.source(), source -> source.getCopy(move).clearHandOver());
        }
    }

    /** A target that cannot open the ranges has accepted no write to them, so the source's rows are the current ones. */
    private void recoverTarget(Move move) {
        boolean opened = term.decide(move.target(), target -> {
            if (target.sideOf(move).isPresent() && target.open(move.id()) == Side.OPEN) {
                target.settle();
                return true;
            }
            target.drop(move);
            return false;
        });
        if (!opened) {
            log.warn(
                    "Shard {} lost the last drain of {} in a failover. The source keeps the ranges",
                    move.target(),
                    move);
            term.change(move.source(), source -> source.reclaim(move));
        }
    }
}
