package dev.ringshard.rebalancer.job;

import static java.util.Objects.requireNonNull;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Moves;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.cluster.Agreement;
import dev.ringshard.cluster.Settlement;
import dev.ringshard.cluster.StandbyBarrier;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ownership.Term;
import dev.ringshard.rebalancer.move.Announcement;
import dev.ringshard.rebalancer.move.Blockers;
import dev.ringshard.rebalancer.move.BulkCopy;
import dev.ringshard.rebalancer.move.Capture;
import dev.ringshard.rebalancer.move.CatchUp;
import dev.ringshard.rebalancer.move.HandOver;
import dev.ringshard.rebalancer.move.MinorTables;
import dev.ringshard.rebalancer.move.MoveFailure;
import dev.ringshard.rebalancer.move.MoveListener;
import dev.ringshard.rebalancer.move.Pace;
import dev.ringshard.rebalancer.move.Progress;
import dev.ringshard.rebalancer.move.Run;
import dev.ringshard.rebalancer.move.StandbyWait;
import dev.ringshard.rebalancer.move.Upkeep;
import dev.ringshard.rebalancer.move.Verification;
import dev.ringshard.rebalancer.plan.Volume;
import dev.ringshard.schema.Table;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Takes a job from wherever the catalog and the shards say that it is to the end of its moves, in one term. A failure
 * that may pass ends the attempt, and the next one carries on.
 */
final class Attempt {

    final Pace pace;
    final Progress progress = new Progress();

    private final Connector connector;
    private final Term term;
    private final long job;
    private final MoveListener listener;
    private final Workers workers;
    private final Trouble trouble;
    private final Upkeep upkeep;
    private final CleanUp cleanUp;
    private final StandbyWait standbyWait;
    private final Settlement settlement;
    private final Set<UUID> failed = ConcurrentHashMap.newKeySet();

    Attempt(Connector connector, Term term, long job, MoveListener listener) {
        this.connector = connector;
        this.term = term;
        this.job = job;
        this.listener = listener;
        this.pace = new Pace(term);
        this.workers = new Workers(pace);
        this.trouble = new Trouble(term, job);
        this.upkeep = new Upkeep(term, pace);
        this.cleanUp = new CleanUp(term, pace, upkeep, progress, listener);
        this.standbyWait = new StandbyWait(StandbyBarrier.createForJob(term, job), progress);
        this.settlement = new Settlement(term, job, cleanUp, shard -> standbyWait.await(shard, () -> {}));
    }

    void run(Jobs.Orders orders) {
        try {
            requireAgreement();
        } catch (SetupException disagreement) {
            if (term.with(Connector.HOME, home -> home.isTrue("SELECT ringshard.doubt() IS NOT NULL"))) {
                throw disagreement;
            }
            // The catalog is current, so the cause may be a shard that lost a hand-over in a failover.
            settlement.moves().stream()
                    .filter(move -> move.state().isUnderWay() || move.state() == Move.State.CLEANING_UP)
                    .forEach(settlement::reconcile);
            requireAgreement();
        }
        try (var _ = new Blockers(term, progress)) {
            carryOut(orders);
        }
    }

    /** A job from a restored catalog may have ended long ago, and its ranges may have moved on. */
    private void requireAgreement() {
        term.use(Connector.HOME, home -> Agreement.require(home, Agreement.probing(connector)));
    }

    private void carryOut(Jobs.Orders orders) {
        boolean failing = orders.failing();
        if (!orders.cancelling() && !failing) {
            try {
                moveAll();
            } catch (RuntimeException e) {
                String error = trouble.lasting(e);
                term.changeCatalog(home -> new Jobs(home).setError(job, error));
                failing = true;
            }
        }
        settlement.settleAll(failing || !orders.cancelling() ? Move.State.FAILED : Move.State.CANCELLED);
        List<Move> done = movesIn(Move.State.DONE);
        done.forEach(move -> progress.entered(move, Move.State.DONE));
        cleanUp.vacuumRemainingSources(done);
    }

    private void moveAll() {
        resume();
        List<Move> planned = movesIn(Move.State.PLANNED);
        // A job without moves still converts the references to large objects outside home.
        if (!planned.isEmpty() || settlement.moves().isEmpty()) {
            new Preparation(connector, term, pace, progress).run(planned);
            term.changeCatalog(home -> planned.forEach(move -> new Moves(home).setState(move, Move.State.COPYING)));
        }
        List<Run> runs = runs();
        if (!runs.isEmpty()) {
            Announcement.ofCopies(term, pace, progress);
        }
        List<String> targets =
                runs.stream().map(run -> run.move().target()).distinct().toList();

        // An index build cannot be paced. Under a throttle, the indexes grow with the rows instead.
        if (!pace.isThrottled()) {
            BulkCopy.prepare(term, runs);
        }
        eachMove(runs, run -> {
            Capture.run(run);
            BulkCopy.run(run, upkeep);
            progress.entered(run.move(), Move.State.CATCHING_UP);
        });
        workers.each(targets, target -> BulkCopy.complete(term, pace, target));

        Map<UUID, Verification.Verified> verified = new ConcurrentHashMap<>();
        eachMove(runs, run -> {
            CatchUp.run(run);
            verified.put(run.move().id(), Verification.run(run));
        });
        for (Run run : runs) {
            step(
                    run,
                    each -> new HandOver(requireNonNull(verified.get(each.move().id())), settlement, standbyWait)
                            .run());
        }
    }

    /** Finishes the moves that passed the point of no return. If any was aborted, all that remain start over. */
    private void resume() {
        boolean aborted = false;
        for (Move move : settlement.moves()) {
            if (move.state().isUnderWay()) {
                Ownership.Side side = settlement.reconcile(move);
                aborted |= side == Ownership.Side.ABORTED;
                if (side == Ownership.Side.GONE) {
                    settlement.finish(move);
                } else {
                    term.changeCatalog(home -> new Moves(home).withdraw(move));
                }
            }
        }
        List<Move> moves = settlement.moves();
        // Some are planned and some are not only if a deployment died while it settled them.
        boolean mixed = moves.stream().anyMatch(move -> move.state() == Move.State.PLANNED)
                && moves.stream().anyMatch(move -> move.state() == Move.State.CLEANING_UP);
        if (aborted || mixed) {
            settlement.settleAll(Move.State.PLANNED);
        }
    }

    private List<Move> movesIn(Move.State state) {
        return settlement.moves().stream().filter(move -> move.state() == state).toList();
    }

    private List<Run> runs() {
        ClusterState cluster = term.with(Connector.HOME, home -> new Catalog(home).read());
        Map<String, List<Table>> tables = new HashMap<>();
        Map<String, Map<ShardedTable, Volume>> volumes = new HashMap<>();
        List<Run> runs = new ArrayList<>();
        for (Move move : settlement.moves()) {
            progress.entered(move, move.state());
            if (move.state().isUnderWay() && move.error() == null) {
                term.use(move.source(), source -> {
                    Map<ShardedTable, Volume> held =
                            volumes.computeIfAbsent(move.source(), name -> Volume.ofEach(source, cluster.tables()));
                    progress.expect(
                            move,
                            Volume.sum(held.values())
                                    .takenBy(move.transfer(), cluster.ring())
                                    .rows());
                    runs.add(new Run(
                            move,
                            tables.computeIfAbsent(move.source(), name -> Table.readAll(source, cluster)),
                            MinorTables.among(held),
                            term,
                            pace,
                            progress,
                            listener));
                });
            }
        }
        return runs;
    }

    private void eachMove(List<Run> runs, Consumer<Run> work) {
        workers.each(runs, run -> step(run, work));
    }

    /** A lasting failure stops that move alone. It is undone when the others have finished. */
    private void step(Run run, Consumer<Run> work) {
        Move move = run.move();
        try {
            if (!failed.contains(move.id())) {
                work.accept(run);
            }
        } catch (RuntimeException e) {
            progress.waiting(
                    move.id(),
                    e instanceof ShardException failure && failure.isTransient() ? Trouble.waitingFor(failure) : null);
            if (e instanceof MoveFailure && hasFailedOver(move)) {
                // The promoted standby may lack drains, or the writes that they copied. The next attempt starts over.
                term.change(move.source(), source -> source.abort(move));
                throw new CancellationException(e.getMessage());
            }
            String error = trouble.lasting(e);
            // Once the ranges are gone, the announcement must stand until the next attempt publishes them.
            if (term.decide(move.source(), source -> source.abort(move)) == Ownership.Side.GONE) {
                throw new CancellationException(error);
            }
            failed.add(move.id());
            term.changeCatalog(home -> {
                new Moves(home).setError(move, error);
                new Moves(home).withdraw(move);
            });
        }
    }

    private boolean hasFailedOver(Move move) {
        return Stream.of(move.source(), move.target())
                .anyMatch(shard -> term.decide(shard, side -> side.getCopy(move).wasPromotedDuringMove()));
    }
}
