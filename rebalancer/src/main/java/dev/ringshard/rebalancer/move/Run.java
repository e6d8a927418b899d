package dev.ringshard.rebalancer.move;

import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Moves;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.Term;
import dev.ringshard.schema.Table;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * One move in one term, with all that its steps share.
 *
 * @param tables the sharded tables as the source has them
 */
public record Run(
        Move move,
        List<Table> tables,
        MinorTables minor,
        Term term,
        Pace pace,
        Progress progress,
        MoveListener listener) {

    /** Records the move's state in the catalog. */
    public void enter(Move.State state) {
        term.changeCatalog(home -> new Moves(home).setState(move, state));
        progress.entered(move, state);
    }

    void reached(Milestone milestone) {
        listener.reached(move, milestone);
    }

    /** Says what the move waits for, or with null that it waits no more. */
    void waiting(@Nullable String what) {
        progress.waiting(move.id(), what);
    }

    <T> T onBothEnds(BiFunction<Session, Session, T> work) {
        return term.with(move.source(), source -> term.with(move.target(), target -> work.apply(source, target)));
    }

    /** Returns the condition that a row of the table, called {@code t}, belongs to this move. */
    String mine(Table table) {
        return table.within("t", move.ranges());
    }
}
