package dev.ringshard.rebalancer.move;

import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.Term;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.postgresql.PGConnection;

/** Runs a VACUUM or an ANALYZE at the job's pace, which may take hours, and watches for reasons to stop it. */
record PacedCommand(Term term, Pace pace, Session shard) {

    /** A wait for the command's own mode of lock holds up no traffic, and may be another of the job's vacuums. */
    private static final String WAITERS = """
            SELECT count(*) FROM pg_locks
            WHERE NOT granted AND locktype = 'relation' AND mode <> 'ShareUpdateExclusiveLock'
              AND ?::int = ANY (pg_blocking_pids(pid))
            """;

    private static final Duration WATCH = Duration.ofMillis(50);
    private static final int WATCHES_PER_LOOK_AT_LOCKS = 10;

    private enum End {
        FINISHED,
        /** A command keeps the delay that it began with, so a pause or a new throttle starts it again. */
        NEW_ORDERS,
        /** The table's traffic queues behind DDL that waits for the command's lock. */
        GAVE_WAY
    }

    /** Returns false if the command gave way to another session's lock, and so is unfinished. */
    boolean run(String command) {
        End end;
        do {
            pace.checkpoint();
            end = once(command);
        } while (end == End.NEW_ORDERS);
        return end == End.FINISHED;
    }

    private End once(String command) {
        double throttle = pace.bytesPerSecond();
        shard.execute(pace.vacuumSettings());
        PGConnection backend = shard.jdbc(connection -> connection.unwrap(PGConnection.class));
        int pid = shard.jdbc(connection -> backend.getBackendPID());
        CompletableFuture<Void> running =
                CompletableFuture.runAsync(() -> shard.execute(command), Threads.named("ringshard-vacuum"));
        End end = End.FINISHED;
        for (long watches = 1; !Pause.untilDone(running, WATCH); watches++) {
            if (pace.isPaused() || throttle != pace.bytesPerSecond()) {
                end = End.NEW_ORDERS;
            } else if (watches % WATCHES_PER_LOOK_AT_LOCKS == 0
                    && term.with(shard.shard(), other -> other.number(WAITERS, pid)) > 0) {
                end = End.GAVE_WAY;
            }
            if (end != End.FINISHED) {
                shard.jdbc(connection -> {
                    backend.cancelQuery();
                    return true;
                });
            }
        }
        try {
            running.join();
            return End.FINISHED;
        } catch (CompletionException e) {
            // A failure other than the cancellation comes again with the next command.
            if (end == End.FINISHED) {
                throw e.getCause() instanceof RuntimeException cause ? cause : e;
            }
            return end;
        }
    }
}
