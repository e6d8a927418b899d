package dev.ringshard.jdbc;

import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Sleeps between the tries of a wait. */
public final class Pause {

    private Pause() {}

    /** Throws {@link CancellationException} if the thread is interrupted. */
    public static void sleep(Duration duration) {
        try {
            TimeUnit.NANOSECONDS.sleep(duration.toNanos());
        } catch (InterruptedException e) {
            throw interrupted();
        }
    }

    /**
     * Sleeps until the work ends, well or badly, or for the limit, and returns whether it has ended. Unlike a dependent
     * stage with a timeout, it leaves nothing attached to the work, and so can be repeated for days.
     */
    public static boolean untilDone(Future<?> work, Duration limit) {
        try {
            work.get(limit.toNanos(), TimeUnit.NANOSECONDS);
            return true;
        } catch (ExecutionException | CancellationException | TimeoutException e) {
            return work.isDone();
        } catch (InterruptedException e) {
            throw interrupted();
        }
    }

    private static CancellationException interrupted() {
        Thread.currentThread().interrupt();
        return new CancellationException("Interrupted while waiting");
    }
}
