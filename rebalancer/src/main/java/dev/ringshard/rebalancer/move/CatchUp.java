package dev.ringshard.rebalancer.move;

import dev.ringshard.catalog.Move;

/** Drains until the log is short, and says so when writes come in faster than it can. */
public final class CatchUp {

    /** The gate is never closed, or kept closed, on a log longer than this. */
    static final int SHORT_LOG = 1000;

    private static final int EXTRA_ROUNDS = 5;

    private CatchUp() {}

    public static void run(Run run) {
        run.enter(Move.State.CATCHING_UP);
        untilShort(run, run.pace()::checkpoint);
    }

    /** Returns the last round. {@code between} runs before each. */
    static Drain.Round untilShort(Run run, Runnable between) {
        Drain drain = new Drain(run);
        long shortest = Long.MAX_VALUE;
        long unvacuumed = 0;
        while (true) {
            between.run();
            Drain.Round round = drain.once();
            unvacuumed += round.rows();
            if (unvacuumed > 10 * SHORT_LOG) {
                // Dead entries would slow every later drain, the one behind the closed gate too.
                run.term()
                        .use(
                                run.move().source(),
                                source -> source.execute("VACUUM (SKIP_LOCKED, TRUNCATE false) ringshard.change"));
                unvacuumed = 0;
            }
            if (round.rows() <= SHORT_LOG) {
                run.waiting(null);
                return round;
            }
            if (round.rows() >= shortest) {
                run.waiting(outrun(run, round));
            }
            shortest = Math.min(shortest, round.rows());
        }
    }

    /**
     * Goes on for a few rounds after the log is short. Each takes what was written during the one before, so the closed
     * gate often finds nothing left to drain.
     */
    static Drain.Round untilShortest(Run run, Runnable between) {
        Drain.Round round = untilShort(run, between);
        for (int extra = 0; extra < EXTRA_ROUNDS && round.rows() > 0; extra++) {
            round = untilShort(run, between);
        }
        return round;
    }

    static String outrun(Run run, Drain.Round round) {
        return "writes to slow down, since they outrun the drain of %s: its last round took %d changes in %d ms"
                .formatted(run.move(), round.rows(), round.took().toMillis());
    }
}
