package dev.ringshard.routing;

import dev.ringshard.jdbc.Parallel;
import dev.ringshard.jdbc.SqlFunction;
import dev.ringshard.jdbc.SqlStates;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.router.Trace;
import io.micrometer.observation.Observation;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/** The statements that one call has running on its shards. They share its timeout, and are cancelled together. */
final class Crew {

    private static final Duration AGAIN = Duration.ofMillis(20);
    private static final int TRIES = 50;

    private interface Canceller {
        void cancel() throws SQLException;
    }

    /** Its lock keeps a late cancellation from hitting the connection's next statement. */
    private static final class Task {
        private final ReentrantLock lock = new ReentrantLock();
        private @Nullable Canceller canceller;

        Task(Canceller canceller) {
            this.canceller = canceller;
        }

        void cancel() {
            lock.lock();
            try {
                if (canceller != null) {
                    canceller.cancel();
                }
            } catch (SQLException e) {
                // The server cannot be reached, which the statement will find for itself.
            } finally {
                lock.unlock();
            }
        }

        void end() {
            lock.lock();
            try {
                canceller = null;
            } finally {
                lock.unlock();
            }
        }
    }

    private final Set<Task> running = ConcurrentHashMap.newKeySet();
    private final IdentityHashMap<Statement, Link> assigned = new IdentityHashMap<>();
    private final Trace trace;
    private final StatementDeadline deadline;
    private volatile boolean cancelled;
    private volatile boolean failing;

    Crew(StatementDeadline deadline, Trace trace) {
        this.deadline = deadline;
        this.trace = trace;
    }

    /** Says whose operation a statement is. One without a link is routing's own, or is counted where it is routed. */
    void assign(Statement statement, Link link) {
        assigned.put(statement, link);
    }

    /** Does the items at once. When one fails, the others are cancelled. */
    <T, R> List<R> atOnce(List<T> items, SqlFunction<T, R> work) throws SQLException {
        try {
            return Parallel.map(items, work, () -> {
                failing = true;
                cancelRunning();
            });
        } finally {
            failing = false;
        }
    }

    /** Writers that all take the shards in one order cannot deadlock across them. */
    <T, R> List<R> inTurn(List<T> items, SqlFunction<T, R> work) throws SQLException {
        List<R> results = new ArrayList<>();
        for (T item : items) {
            results.add(work.apply(item));
        }
        return results;
    }

    <S extends Statement, R> R execute(S statement, SqlFunction<S, R> execution) throws SQLException {
        Link link = assigned.get(statement);
        return link == null ? inTime(statement, execution) : execute(statement, link, execution);
    }

    <S extends Statement, R> R execute(S statement, Link link, SqlFunction<S, R> execution) throws SQLException {
        Observation observation = link.activity.begin(trace);
        try {
            return inTime(statement, execution);
        } catch (SQLException e) {
            // A cancellation for another shard's failure is no error of this one's.
            if (!(failing && SqlStates.isCancellation(e))) {
                link.activity.failed(e, observation);
            }
            throw e;
        } finally {
            observation.stop();
        }
    }

    /** Throws if the call has been cancelled or has exceeded its timeout. */
    void requireActive() throws SQLException {
        requireNotCancelled();
        deadline.requireNotExpired();
    }

    private void requireNotCancelled() throws SQLException {
        if (cancelled || failing) {
            throw new SQLException("The statement was cancelled.", SqlStates.CANCELLED);
        }
    }

    private <S extends Statement, R> R inTime(S statement, SqlFunction<S, R> execution) throws SQLException {
        deadline.requireNotExpired();
        statement.setQueryTimeout(0); // The deadline replaces the driver's default timeout.
        return run(new Task(statement::cancel), statement, execution);
    }

    /** Moves a cursor on to a row that it has yet to fetch. The driver would neither time that out nor cancel it. */
    boolean fetch(ResultSet rows, Link link) throws SQLException {
        Task task = new Task(link.connection.unwrap(PGConnection.class)::cancelQuery);
        CompletableFuture<Boolean> timer = new CompletableFuture<>();
        if (deadline.timeoutSeconds > 0) {
            Future<?> _ = timer.completeOnTimeout(true, deadline.timeoutSeconds, TimeUnit.SECONDS)
                    .thenAccept(late -> {
                        if (late) {
                            Threads.named("ringshard-timeout").execute(task::cancel);
                        }
                    });
        }
        try {
            return run(task, rows, ResultSet::next);
        } finally {
            timer.complete(false);
        }
    }

    void cancel() {
        cancelled = true;
        cancelRunning();
    }

    private <T, R> R run(Task task, T subject, SqlFunction<T, R> work) throws SQLException {
        running.add(task);
        try {
            requireNotCancelled();
            return work.apply(subject);
        } finally {
            task.end();
            running.remove(task);
        }
    }

    /** A statement that is just starting misses a cancellation, so it is repeated. */
    private void cancelRunning() {
        for (int tries = 0; tries < TRIES && !running.isEmpty(); tries++) {
            running.forEach(Task::cancel);
            if (!running.isEmpty()) {
                LockSupport.parkNanos(AGAIN.toNanos());
            }
        }
    }
}
