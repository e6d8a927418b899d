package dev.ringshard.rebalancer.move;

import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Moves;
import dev.ringshard.cluster.Settlement;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.schema.Table;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Closes the source's gate, drains once more and records the ranges as gone. Moving keys wait meanwhile, so it tries
 * only when that will be brief, and backs off if it is not.
 */
public final class HandOver {

    private static final Logger log = LoggerFactory.getLogger(HandOver.class);
    private static final Duration FIRST_PATIENCE = Duration.ofMillis(25);
    private static final Duration LAST_PATIENCE = Duration.ofSeconds(1);

    /** A leader that freezes behind the closed gate loses its connection, and the gate with it, after this long. */
    private static final String FROZEN =
            "SET LOCAL idle_in_transaction_session_timeout = '2s'; SET LOCAL tcp_user_timeout = '2s'; ";

    private final Run run;
    private final Fingerprint verifiedTarget;
    private final Settlement settlement;
    private final StandbyWait standbyWait;
    private final Drain drain;

    /** Whether no standby of the target can have a copy that is marked as complete. */
    private boolean prepared;

    /** How long traffic may be made to wait for one thing. It grows, so that a busy shard is handed over in the end. */
    private Duration patience = FIRST_PATIENCE;

    private long closedAt;

    public HandOver(Verification.Verified verified, Settlement settlement, StandbyWait standbyWait) {
        this.run = verified.run;
        this.verifiedTarget = verified.target;
        this.settlement = settlement;
        this.standbyWait = standbyWait;
        this.drain = new Drain(run);
    }

    public void run() {
        Move move = run.move();
        Announcement announcement = new Announcement(run);
        do {
            if (!prepared) {
                prepareForFailover(announcement);
            }
            announcement.ensure();
        } while (!tryOnce(announcement));
        run.reached(Milestone.GONE);

        settlement.open(move);
        double pauseMillis = notePause();
        run.reached(Milestone.OPENED);
        run.term().change(move.target(), Ownership::settle);
        run.term().changeCatalog(home -> {
            new Moves(home).setPause(move, pauseMillis);
            new Moves(home).publish(move);
        });
        run.progress().entered(move, Move.State.CLEANING_UP);
        log.info("Handed over {} with a pause of {} ms", move, pauseMillis);
        run.reached(Milestone.PUBLISHED);
    }

    /**
     * Marks both ends so that neither serves the ranges wrongly if it fails over from here on, and waits until their
     * standbys have those marks, and the target's have the copy. The gate stays open, and the log is drained meanwhile.
     */
    private void prepareForFailover(Announcement announcement) {
        Move move = run.move();
        Runnable catchUp = () -> CatchUp.untilShort(run, announcement::restWhilePaused);
        run.term().change(move.target(), target -> target.getCopy(move).markIncomplete());
        run.term().change(move.source(), source -> source.getCopy(move).beginHandOver());
        standbyWait.await(move.target(), catchUp);
        standbyWait.await(move.source(), catchUp);
        catchUp.run();
        prepared = true;
    }

    private boolean tryOnce(Announcement announcement) {
        String source = run.move().source();
        run.term().use(run.move().target(), target -> verifiedTarget.requireUnchanged(target, run.tables()));
        Fingerprint atCapture = run.term().with(source, session -> Fingerprint.requireAsCaptured(run, session));

        // Waiting here, and not in the lock's queue, lets a long transaction delay the move and not the traffic.
        long started = System.nanoTime();
        run.term()
                .use(
                        source,
                        session -> new LockHolders(run, session, List.of("ringshard.gate"), "RowShareLock")
                                .await(drain::once));
        boolean quiet = System.nanoTime() - started < patience.toNanos();
        Drain.Round round = CatchUp.untilShortest(run, announcement::ensure);
        boolean quick = round.took().compareTo(patience) < 0;
        if (quiet && quick && run.onBothEnds((from, to) -> closeAndGiveUp(from, to, atCapture))) {
            run.waiting(null);
            return true;
        }
        if (patience.compareTo(LAST_PATIENCE) < 0) {
            patience = patience.multipliedBy(5).dividedBy(4);
        } else {
            run.waiting(
                    quick
                            ? "a moment without long transactions on the moving keys of shard " + source
                            : CatchUp.outrun(run, round));
            Pause.sleep(LAST_PATIENCE);
        }
        return false;
    }

    /** At READ COMMITTED, so that the last drain sees what committed while the gate was closing. */
    private boolean closeAndGiveUp(Session source, Session target, Fingerprint atCapture) {
        String tables = run.tables().stream().map(Table::sql).collect(Collectors.joining(", "));
        String opening = FROZEN
                + "SET LOCAL lock_timeout = %d; %s; LOCK TABLE %s IN ROW EXCLUSIVE MODE"
                        .formatted(patience.toMillis(), run.term().fence(), tables);
        closedAt = 0;
        boolean gone = false;
        try {
            gone = source.transaction(opening, () -> {
                closedAt = System.nanoTime();
                source.execute("LOCK TABLE ringshard.gate IN EXCLUSIVE MODE");
                run.reached(Milestone.GATE_CLOSED);
                atCapture.requireUnchanged(source, run.tables());
                if (!drain.applyLast(2 * CatchUp.SHORT_LOG, source, target)) {
                    return false;
                }
                prepared = false;
                if (new Ownership(source).giveUp(run.move()) != Ownership.Side.GONE) {
                    throw new CancellationException("The source has aborted " + run.move());
                }
                run.reached(Milestone.LAST_DRAINED);
                return true;
            });
        } catch (ShardException e) {
            if (!e.isLockTimeout()) {
                throw e;
            }
        } finally {
            if (!gone && closedAt != 0) {
                notePause();
            }
        }
        return gone;
    }

    private double notePause() {
        double millis = Math.ceil((System.nanoTime() - closedAt) / 1e5) / 10;
        run.progress().paused(millis);
        return millis;
    }
}
