package dev.ringshard.rebalancer.move;

import dev.ringshard.catalog.Move;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ownership.Term;
import dev.ringshard.schema.Guards;
import dev.ringshard.schema.Table;
import java.util.List;

/** Makes the source log every write to the move's ranges, and readies the target to receive them. */
public final class Capture {

    private Capture() {}

    public static void run(Run run) {
        Move move = run.move();
        Term term = run.term();
        term.change(move.target(), target -> target.expect(move));
        term.use(move.source(), source -> {
            if (new Ownership(source).sideOf(move).isEmpty()) {
                // The guards must log the primary keys as they are today, on every partition that exists today.
                new Guards(source).install(run.tables());
                String fingerprint = Fingerprint.of(source, run.tables()).text();
                term.change(move.source(), side -> side.capture(move, fingerprint));
            }
            // A writer that took its lock before the capture may still run the guard that logs nothing.
            List<String> relations = Table.leaves(source, run.tables());
            new LockHolders(run, source, relations, "RowExclusiveLock", "AccessExclusiveLock").await(() -> {});
        });
        run.reached(Milestone.CAPTURED);
    }
}
