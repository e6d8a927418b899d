package dev.ringshard.jdbc;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Does the same work on several shards at once. */
public final class Parallel {

    private static final Executor THREADS = Executors.newCachedThreadPool(Parallel::newThread);

    private Parallel() {}

    /**
     * Returns the results in the items' order. The caller's thread works too. It always waits for every item, even if it
     * is interrupted, so that no connection is still in use afterwards. Then it throws the first failure, if there was
     * one, with the others suppressed.
     *
     * @param onFirstFailure runs at once on the thread that failed, and can cut the other items short
     */
    public static <T, R> List<R> map(List<T> items, SqlFunction<T, R> work, Runnable onFirstFailure)
            throws SQLException {
        return new Run<>(items, work, onFirstFailure).all();
    }

    /** The thread outlives its first caller, and must keep neither that one's shard key nor its class loader. */
    private static Thread newThread(Runnable task) {
        Thread thread = Thread.ofPlatform()
                .name("ringshard-parallel")
                .daemon()
                .inheritInheritableThreadLocals(false)
                .unstarted(task);
        thread.setContextClassLoader(Parallel.class.getClassLoader());
        return thread;
    }

    private static final class Run<T, R> implements Runnable {

        private final List<T> items;
        private final SqlFunction<T, R> work;
        private final Runnable onFirstFailure;
        private final List<R> results;
        private final Thread caller = Thread.currentThread();
        private final AtomicInteger next = new AtomicInteger();
        private final AtomicInteger unfinished;
        private @Nullable Throwable failure;

        Run(List<T> items, SqlFunction<T, R> work, Runnable onFirstFailure) {
            this.items = items;
            this.work = work;
            this.onFirstFailure = onFirstFailure;
            this.results = new ArrayList<>(Collections.nCopies(items.size(), null));
            this.unfinished = new AtomicInteger(items.size());
        }

        List<R> all() throws SQLException {
            try {
                for (int helper = 1; helper < items.size(); helper++) {
                    THREADS.execute(this);
                }
            } finally {
                run();
                await();
            }
            if (failure instanceof SQLException e) {
                throw e;
            } else if (failure instanceof Error e) {
                throw e;
            } else if (failure instanceof RuntimeException e) {
                throw e;
            } else if (failure != null) {
                throw new SQLException(failure);
            }
            return results;
        }

        /** Whoever is free takes the next item, so the caller never waits for a thread that has yet to wake. */
        @Override
        public void run() {
            for (int i = next.getAndIncrement(); i < items.size(); i = next.getAndIncrement()) {
                try {
                    results.set(i, work.apply(items.get(i)));
                } catch (Throwable e) {
                    fail(e);
                } finally {
                    if (unfinished.decrementAndGet() == 0 && !caller.equals(Thread.currentThread())) {
                        LockSupport.unpark(caller);
                    }
                }
            }
        }

        private void fail(Throwable cause) {
            if (record(cause)) {
                try {
                    onFirstFailure.run();
                } catch (RuntimeException e) {
                    record(e);
                }
            }
        }

        /** Returns whether it is the first failure. */
        private synchronized boolean record(Throwable cause) {
            if (failure == null) {
                failure = cause;
                return true;
            }
            if (!failure.equals(cause)) {
                failure.addSuppressed(cause);
            }
            return false;
        }

        private void await() {
            boolean interrupted = false;
            while (unfinished.get() > 0) {
                LockSupport.park(this);
                interrupted |= Thread.interrupted();
            }
            if (interrupted) {
                caller.interrupt();
            }
        }
    }
}
