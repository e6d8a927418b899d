package dev.ringshard.rebalancer.move;

import dev.ringshard.catalog.Leases;
import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Moves;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.ownership.Term;
import java.util.List;

/** Puts every router on the checked path for a move's ranges. It blocks nothing, so a dead router costs no pause. */
public final class Announcement {

    private static final int POLLS_BEFORE_SAYING = 30;

    private final Run run;
    private boolean honoured;

    Announcement(Run run) {
        this.run = run;
    }

    /** Returns once no router takes all the rows on a shard to be that shard's own, so that copies can be made. */
    public static void ofCopies(Term term, Pace pace, Progress progress) {
        long number = term.askCatalog(home -> new Moves(home).announce());
        for (int polls = 1; ; polls++) {
            List<String> silent = term.with(Connector.HOME, home -> new Leases(home).notHonouring(number));
            progress.waiting(
                    Announcement.class,
                    silent.isEmpty() || polls < POLLS_BEFORE_SAYING
                            ? null
                            : "router " + String.join(", ", silent)
                                    + " to end its statements across shards, or for its lease to run out");
            if (silent.isEmpty()) {
                return;
            }
            pace.nap();
        }
    }

    /** Returns once every router honours the announcement or has lost its lease, draining during a long wait. */
    void ensure() {
        while (!honoured || run.pace().isPaused()) {
            restWhilePaused();
            long number = run.term().askCatalog(home -> new Moves(home).announce(run.move()));
            run.progress().entered(run.move(), Move.State.HANDING_OVER);
            run.reached(Milestone.ANNOUNCED);
            honoured = awaitRouters(number);
            run.waiting(null);
            if (honoured) {
                run.reached(Milestone.HONOURED);
            }
        }
    }

    /** A paused job must not keep traffic on the slower path. */
    void restWhilePaused() {
        if (run.pace().isPaused()) {
            run.term().changeCatalog(home -> new Moves(home).withdraw(run.move()));
            honoured = false;
        }
        run.pace().checkpoint();
    }

    private boolean awaitRouters(long number) {
        for (int polls = 1; !run.pace().isPaused(); polls++) {
            List<String> silent = run.term().with(Connector.HOME, home -> new Leases(home).notHonouring(number));
            if (silent.isEmpty()) {
                return true;
            }
            if (polls % POLLS_BEFORE_SAYING == 0) {
                run.waiting("router " + String.join(", ", silent)
                        + " to end its transactions on the moving keys, or for its lease to run out");
                new Drain(run).once();
            }
            run.pace().nap();
        }
        return false;
    }
}
