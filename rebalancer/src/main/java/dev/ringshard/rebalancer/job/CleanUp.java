package dev.ringshard.rebalancer.job;

import dev.ringshard.catalog.Move;
import dev.ringshard.cluster.Copies;
import dev.ringshard.cluster.Settlement;
import dev.ringshard.ownership.Term;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.rebalancer.move.MoveListener;
import dev.ringshard.rebalancer.move.Pace;
import dev.ringshard.rebalancer.move.Progress;
import dev.ringshard.rebalancer.move.Upkeep;
import dev.ringshard.rebalancer.move.Vacuum;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Paces the deletion of a job's copies, and vacuums each source after it. */
final class CleanUp implements Settlement.Observer {

    private static final int THROTTLED_PAGES_PER_BATCH = 32;

    private final Term term;
    private final Pace pace;
    private final Upkeep upkeep;
    private final Progress progress;
    private final MoveListener listener;
    private final Set<String> vacuumed = ConcurrentHashMap.newKeySet();

    CleanUp(Term term, Pace pace, Upkeep upkeep, Progress progress, MoveListener listener) {
        this.term = term;
        this.pace = pace;
        this.upkeep = upkeep;
        this.progress = progress;
        this.listener = listener;
    }

    @Override
    public void deleted(Move move, Copies.Batch batch) {
        listener.reached(move, Milestone.CLEANING);
        if (batch.shard().equals(move.source())) {
            progress.cleaned(move, batch.part());
        }
        pace.worked(batch.nanos());
        upkeep.changed(batch.shard(), batch.rows());
    }

    @Override
    public String batchSettings() {
        return "SET LOCAL " + pace.writeback() + "; ";
    }

    /** A source that waited for the others' clean-up would be taken by autovacuum, which knows no throttle. */
    @Override
    public void cleanUpEach(List<String> sources, Consumer<String> cleanUp) {
        new Workers(pace).onShards(sources, cleanUp.andThen(this::vacuum));
    }

    @Override
    public int pagesPerBatch() {
        return pace.isThrottled() ? THROTTLED_PAGES_PER_BATCH : Settlement.Observer.super.pagesPerBatch();
    }

    /** An earlier attempt may have ended between a clean-up and its vacuum. */
    void vacuumRemainingSources(List<Move> done) {
        new Workers(pace)
                .onShards(
                        done.stream()
                                .map(Move::source)
                                .distinct()
                                .filter(source -> !vacuumed.contains(source))
                                .toList(),
                        this::vacuum);
    }

    private void vacuum(String source) {
        Vacuum.run(term, pace, source);
        vacuumed.add(source);
    }
}
