package dev.ringshard.cluster;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Moves;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ownership.Term;
import dev.ringshard.ownership.Witness;
import dev.ringshard.schema.Indexes;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Brings a job's moves to an end, whatever state a crash left them in. The source decides: a move whose ranges are gone
 * is finished, and any other is undone. Both the rebalancer and a deployment use it.
 */
public final class Settlement {

    /** Hears of the work as it goes, and may slow it down by waiting. */
    public interface Observer {
        Observer NONE = new Observer() {};

        default void deleted(Move move, Copies.Batch batch) {}

        default int pagesPerBatch() {
            return 2048;
        }

        /** Returns SQL that opens each batch's transaction. */
        default String batchSettings() {
            return "";
        }

        /** Runs the clean-up of each source. It may run several at once. */
        default void cleanUpEach(List<String> sources, Consumer<String> cleanUp) {
            sources.forEach(cleanUp);
        }
    }

    private final Term term;
    private final long job;
    private final Observer observer;
    private final Consumer<String> awaitStandbys;

    /** For a caller that is not the job's leader, and so fails if a standby lags for more than a few seconds. */
    public Settlement(Term term, long job, Observer observer) {
        this(term, job, observer, StandbyBarrier.createForJob(term, job)::awaitWithTimeout);
    }

    /** {@code awaitStandbys} returns once the standbys of the given shard have all that it has committed. */
    public Settlement(Term term, long job, Observer observer, Consumer<String> awaitStandbys) {
        this.awaitStandbys = awaitStandbys;
        this.term = term;
        this.job = job;
        this.observer = observer;
    }

    public List<Move> moves() {
        return term.askCatalog(home -> new Moves(home).of(job));
    }

    /**
     * Leaves no move under way and no copy. An undone move becomes FAILED if it has an error, and otherwise
     * {@code undone}: CANCELLED, FAILED, or PLANNED to be made again.
     */
    public void settleAll(Move.State undone) {
        // Sources first: traffic is back to normal even if a target cannot be reached.
        for (Move move : moves()) {
            if (move.state().isUnderWay()) {
                reconcile(move);
                if (term.decide(move.source(), source -> source.abort(move)) == Ownership.Side.GONE) {
                    finish(move);
                } else {
                    term.changeCatalog(home -> new Moves(home).withdraw(move));
                }
            }
        }
        List<Move> moves = moves();
        List<Move> aborted =
                moves.stream().filter(move -> move.state().isUnderWay()).toList();
        aborted.stream().collect(Collectors.groupingBy(Move::target)).forEach(this::undoOnTarget);
        for (Move move : moves) {
            if (move.state().isUnderWay()) {
                forget(move, move.source());
                close(move, undone);
            } else if (move.state() == Move.State.PLANNED) {
                close(move, undone);
            }
        }
        List<Move> published = moves.stream()
                .filter(move -> move.state() == Move.State.CLEANING_UP)
                .toList();
        observer.cleanUpEach(
                published.stream().map(Move::source).distinct().toList(),
                source -> published.stream()
                        .filter(move -> move.source().equals(source))
                        .forEach(this::cleanUp));
    }

    /** Repairs what a failover of either end has lost of a hand-over. Returns the source's side afterwards. */
    public Ownership.Side reconcile(Move move) {
        Ownership.Side side = new FailoverRecovery(term).reconcile(move);
        if (side == Ownership.Side.ABORTED && move.state() == Move.State.CLEANING_UP) {
            term.changeCatalog(home -> new Moves(home).unpublish(move));
        }
        return side;
    }

    /** Opens a move's ranges on its target and publishes the ring. The source has said that they are gone. */
    public void finish(Move move) {
        open(move);
        term.change(move.target(), Ownership::settle);
        term.changeCatalog(home -> new Moves(home).publish(move));
    }

    /** The first step of {@link #finish}, after which the moved keys are served again. */
    public void open(Move move) {
        Ownership.Side side = term.decide(move.target(), target -> target.open(move.id()));
        if (side != Ownership.Side.OPEN) {
            throw new IllegalStateException(
                    "The source gave up the ranges of " + move + ", but the target says " + side);
        }
    }

    /** Deletes the source's copies of a move that is published. */
    private void cleanUp(Move move) {
        if (reconcile(move) != Ownership.Side.GONE) {
            throw new CancellationException("A failover has undone " + move);
        }
        open(move);
        forget(move, move.target());
        // Until the target's standbys have the last drain, the source's copies are what survives a failover.
        awaitStandbys.accept(move.target());
        // Once the copies are gone, only the shards could tell a restored catalog where the rows are.
        Witness witness = term.askCatalog(Witness::ofCatalog);
        term.use(move.source(), witness::tell);
        term.use(move.target(), witness::tell);
        new Copies(term, move, observer).deleteFrom(move.source());
        forget(move, move.source());
        // Routers stop filtering copies when the move is DONE, so a failover of the source must not bring any back.
        awaitStandbys.accept(move.source());
        term.changeCatalog(home -> new Moves(home).setState(move, Move.State.DONE));
    }

    private void undoOnTarget(String target, List<Move> moves) {
        try {
            for (Move move : moves) {
                term.change(target, shard -> shard.drop(move));
                new Copies(term, move, observer).deleteFrom(target);
                forget(move, target);
            }
            Indexes.restore(term, target, "");
        } catch (ShardException e) {
            // Removing a shard that is lost for good, and owns nothing, is how an operator stops the wait for it.
            ClusterState now = term.with(Connector.HOME, home -> new Catalog(home).read());
            if (!e.isTransient()
                    || !now.shard(target).leaving()
                    || !now.ring().rangesOf(target).isEmpty()) {
                throw e;
            }
        }
    }

    private void forget(Move move, String shard) {
        term.use(shard, session -> session.transaction(term.fence(), () -> session.call("""
                DELETE FROM ringshard.copied_table WHERE move = ?;
                DELETE FROM ringshard.move_copy WHERE move = ?;
                DELETE FROM ringshard.change WHERE move NOT IN (SELECT move FROM ringshard.transfer WHERE state = 'leaving')
                """, move.id(), move.id())));
    }

    private void close(Move move, Move.State undone) {
        Move.State state = move.error() != null ? Move.State.FAILED : undone;
        term.changeCatalog(home -> {
            if (state == Move.State.PLANNED) {
                new Moves(home).planAgain(move);
            } else {
                new Moves(home).setState(move, state);
            }
        });
    }
}
