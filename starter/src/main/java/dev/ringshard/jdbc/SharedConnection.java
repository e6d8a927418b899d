package dev.ringshard.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/**
 * The one connection to a shard on which a process runs all its short internal statements. Any number of {@link Session}s
 * use it, one call or transaction at a time. It is closed with the last of them. If it is lost, the open sessions fail
 * as they would on connections of their own, and the next session gets a new connection.
 */
final class SharedConnection {

    private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(5);

    /** Shorter than {@link #DEFAULT_TIMEOUT}, so that a blocked statement fails without the loss of the connection. */
    private static final Duration LOCK_TIMEOUT = Duration.ofSeconds(2);

    private final String shard;
    private final ReentrantLock lock = new ReentrantLock(true);
    private @Nullable Backend current;

    SharedConnection(String shard) {
        this.shard = shard;
    }

    /** Opens a session. {@code login} is called unless there is a valid connection. */
    Session openSession(Supplier<Session> login) {
        acquireLock(DEFAULT_TIMEOUT.multipliedBy(2));
        try {
            Backend backend = current;
            if (backend == null || !backend.isValid() || !backend.retain()) {
                backend = new Backend(login.get());
                current = backend;
            }
            return new Session(shard, backend.connection, new SharedAccess(backend));
        } finally {
            lock.unlock();
        }
    }

    private void acquireLock(Duration timeout) {
        try {
            if (lock.tryLock(timeout.toNanos(), TimeUnit.NANOSECONDS)) {
                return;
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new ShardException(shard, new SQLException("the thread was interrupted.", SqlStates.CANCELLED, e));
        }
        throw new ShardException(
                shard,
                new SQLException(
                        "Ringshard's shared connection was busy for " + timeout.toMillis() + " ms. Try again.",
                        "08001"));
    }

    /** A physical connection with the number of sessions that are open on it. */
    private static final class Backend {
        final Session owner;
        final Connection connection;
        private int sessionCount = 1;

        Backend(Session owner) {
            this.owner = owner;
            this.connection = owner.jdbc(physical -> physical);
            try {
                owner.execute("SET lock_timeout = " + LOCK_TIMEOUT.toMillis());
            } catch (ShardException e) {
                owner.close();
                throw e;
            }
        }

        boolean isValid() {
            boolean valid = owner.jdbc(physical -> physical.isValid((int) DEFAULT_TIMEOUT.toSeconds()));
            if (!valid) {
                owner.close();
            }
            return valid;
        }

        /** Returns false if the last session has closed the connection. */
        synchronized boolean retain() {
            if (sessionCount == 0) {
                return false;
            }
            sessionCount++;
            return true;
        }

        synchronized void release() {
            if (--sessionCount == 0) {
                owner.close();
            }
        }

        /** Keeps a transaction that a failed call left open from including another session's statements. */
        void closeIfInTransaction() {
            if (connection instanceof BaseConnection driver && driver.getTransactionState() != TransactionState.IDLE) {
                owner.close();
            }
        }
    }

    private final class SharedAccess implements Session.Access {
        private final Backend backend;
        private Duration timeout = DEFAULT_TIMEOUT;
        private volatile boolean closed;

        SharedAccess(Backend backend) {
            this.backend = backend;
        }

        @Override
        public <T extends @Nullable Object> T runExclusively(Supplier<T> work) {
            if (closed) {
                throw new ShardException(shard, new SQLException("the session is closed.", "08003"));
            }
            if (lock.isHeldByCurrentThread()) {
                return work.get();
            }
            acquireLock(timeout.multipliedBy(2));
            try {
                backend.owner.limitWaitsTo(timeout);
                return work.get();
            } finally {
                try {
                    backend.closeIfInTransaction();
                } finally {
                    lock.unlock();
                }
            }
        }

        @Override
        public void setNetworkTimeout(Duration networkTimeout) {
            timeout = networkTimeout;
        }

        @Override
        public synchronized void close() {
            if (!closed) {
                closed = true;
                backend.release();
            }
        }
    }
}
