package dev.ringshard.routing;

import dev.ringshard.jdbc.Parallel;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.SqlStates;
import dev.ringshard.jdbc.Threads;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/**
 * The query timeout of one execution, shared by all of its lookups, stages, retries and batch entries. Once it expires,
 * whatever runs on the connection's links is cancelled, and {@link #requireNotExpired} ends the waits in the router.
 */
final class StatementDeadline {

    /** The deadline of a statement without a timeout. */
    static final StatementDeadline NONE = new StatementDeadline(0, List::of);

    /** A server ignores a cancel request that arrives between two statements, so it is repeated. */
    private static final Duration CANCEL_RETRY_INTERVAL = Duration.ofMillis(50);

    private static final ScheduledThreadPoolExecutor TIMER = createTimer();

    final int timeoutSeconds;

    private final Supplier<List<Link>> links;

    /** Held while cancel requests are in flight. */
    private final ReentrantLock cancelLock = new ReentrantLock();

    private @Nullable Future<?> timerTask;
    private volatile boolean expired;
    private volatile boolean stopped;

    private StatementDeadline(int timeoutSeconds, Supplier<List<Link>> links) {
        this.timeoutSeconds = timeoutSeconds;
        this.links = links;
    }

    /** {@code links} is called on another thread. A {@code timeoutSeconds} of 0 means no timeout. */
    static StatementDeadline start(int timeoutSeconds, Supplier<List<Link>> links) {
        if (timeoutSeconds == 0) {
            return NONE;
        }
        StatementDeadline deadline = new StatementDeadline(timeoutSeconds, links);
        deadline.timerTask = TIMER.schedule(deadline::expire, timeoutSeconds, TimeUnit.SECONDS);
        return deadline;
    }

    boolean isRunning() {
        return timerTask != null && !stopped;
    }

    void requireNotExpired() throws SQLException {
        if (expired && !stopped) {
            throw new SQLException(
                    "The statement exceeded its query timeout of " + timeoutSeconds + " s.", SqlStates.CANCELLED);
        }
    }

    /** After this returns, no cancel request of this deadline can reach a later statement, such as a commit. */
    void stop() {
        if (timerTask != null) {
            stopped = true;
            timerTask.cancel(false);
            awaitCancelRequests();
        }
    }

    /** Waits for the cancel requests in flight, so that none hits the next borrower of a link that was just removed. */
    @SuppressWarnings("LockNotBeforeTry") // The lock is only waited for.
    void awaitCancelRequests() {
        if (expired) {
            cancelLock.lock();
            cancelLock.unlock();
        }
    }

    private void expire() {
        expired = true;
        Threads.named("ringshard-timeout").execute(() -> {
            while (sendCancelRequests()) {
                Pause.sleep(CANCEL_RETRY_INTERVAL);
            }
        });
    }

    /** Returns false, having sent nothing, if the deadline has been stopped. */
    private boolean sendCancelRequests() {
        cancelLock.lock();
        try {
            if (stopped) {
                return false;
            }
            Parallel.map(links.get(), StatementDeadline::sendCancelRequest, () -> {});
        } catch (SQLException e) {
            // That connection is closed, so its statement has ended. The others have had their requests.
        } finally {
            cancelLock.unlock();
        }
        return true;
    }

    private static boolean sendCancelRequest(Link link) throws SQLException {
        link.connection.unwrap(PGConnection.class).cancelQuery();
        return true;
    }

    private static ScheduledThreadPoolExecutor createTimer() {
        ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(
                1,
                Thread.ofPlatform()
                        .name("ringshard-deadline")
                        .daemon()
                        .inheritInheritableThreadLocals(false)
                        .factory());
        timer.setRemoveOnCancelPolicy(true);
        timer.setKeepAliveTime(1, TimeUnit.MINUTES);
        timer.allowCoreThreadTimeOut(true);
        return timer;
    }
}
