package dev.ringshard.routing;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.jdbc.SqlStates;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * One statement's reservation of heap for gathered rows, from a budget that the whole process shares.
 *
 * <p>The budget has a shared part and an exclusive part. A statement that does not fit the shared part queues for the
 * exclusive part. Its holder never waits for memory, so statements that extend their reservations cannot deadlock.
 */
final class GatherMemory implements AutoCloseable {
    private static final long SHARED_CAPACITY = Runtime.getRuntime().maxMemory() / 8;
    private static final long EXCLUSIVE_CAPACITY = Runtime.getRuntime().maxMemory() / 10 * 3;
    private static final long MIN_ALLOWANCE = 128 * 1024;
    private static final long CANCEL_CHECK_MILLIS = 50;

    /** Ends the wait when the holder of the exclusive part is itself blocked by a database lock of the waiter. */
    private static final Duration STALL_TIMEOUT = Duration.ofSeconds(30);

    private static final ReentrantLock LOCK = new ReentrantLock();
    private static final Condition RELEASED = LOCK.newCondition();
    private static final SequencedSet<GatherMemory> QUEUE = new LinkedHashSet<>();
    private static long sharedBytes;
    private static @Nullable GatherMemory exclusiveHolder;
    private static long exclusiveAcquiredNanos = System.nanoTime();

    private final Crew crew;
    private long reservedBytes;

    GatherMemory(Crew crew) {
        this.crew = crew;
    }

    /**
     * Reserves at most {@code maxBytes} for rows whose size is not known yet, and returns the reserved number of bytes.
     * Half of the shared part is kept for minimal allowances, so that small statements do not wait.
     */
    long reserveAllowance(long maxBytes) throws SQLException {
        LOCK.lock();
        try {
            long spareBytes =
                    isExclusive() ? EXCLUSIVE_CAPACITY - reservedBytes : (SHARED_CAPACITY / 2 - sharedBytes) / 4;
            long allowance = Math.min(maxBytes, Math.max(MIN_ALLOWANCE, spareBytes));
            reserve(allowance);
            return allowance;
        } finally {
            LOCK.unlock();
        }
    }

    /** Extends the reservation by {@code bytes}, and waits for other statements if necessary. */
    void reserve(long bytes) throws SQLException {
        LOCK.lock();
        try {
            long startNanos = System.nanoTime();
            while (!tryReserve(bytes)) {
                QUEUE.add(this);
                awaitRelease(startNanos);
            }
        } finally {
            QUEUE.remove(this);
            LOCK.unlock();
        }
    }

    void release(long bytes) {
        LOCK.lock();
        try {
            reservedBytes -= bytes;
            sharedBytes -= isExclusive() ? 0 : bytes;
            RELEASED.signalAll();
        } finally {
            LOCK.unlock();
        }
    }

    /** Releases the whole reservation. The statement may reserve again afterwards. */
    @Override
    public void close() {
        if (reservedBytes == 0 && !isExclusive()) {
            return;
        }
        LOCK.lock();
        try {
            release(reservedBytes);
            if (isExclusive()) {
                exclusiveHolder = null;
            }
        } finally {
            LOCK.unlock();
        }
    }

    private boolean isExclusive() {
        return equals(exclusiveHolder);
    }

    private boolean tryReserve(long bytes) throws SQLException {
        if (reservedBytes + bytes > EXCLUSIVE_CAPACITY) {
            throw new StatementRefusedException(
                    "The statement needs %d bytes of heap for gathered rows, and one statement may use %d, which is 30%% of the maximum heap. Filter or limit it, join and group on the shard key, or raise -Xmx."
                            .formatted(reservedBytes + bytes, EXCLUSIVE_CAPACITY));
        }
        if (!isExclusive()) {
            if (sharedBytes + bytes <= SHARED_CAPACITY) {
                sharedBytes += bytes;
            } else if (exclusiveHolder == null && (QUEUE.isEmpty() || equals(QUEUE.getFirst()))) {
                exclusiveHolder = this;
                exclusiveAcquiredNanos = System.nanoTime();
                sharedBytes -= reservedBytes;
                RELEASED.signalAll();
            } else {
                return false;
            }
        }
        reservedBytes += bytes;
        return true;
    }

    @SuppressWarnings("WaitNotInLoop") // The loop is in reserve.
    private void awaitRelease(long startNanos) throws SQLException {
        crew.requireActive();
        long now = System.nanoTime();
        if (Math.min(now - startNanos, now - exclusiveAcquiredNanos) > STALL_TIMEOUT.toNanos()) {
            throw new SQLTransientException(
                    "The statement waited %d s for heap for its gathered rows, which another statement across shards still holds. Roll back and run it again, or raise -Xmx."
                            .formatted(STALL_TIMEOUT.toSeconds()),
                    "53200");
        }
        try {
            boolean _ = RELEASED.await(CANCEL_CHECK_MILLIS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SQLException(
                    "The thread was interrupted while it waited for heap for gathered rows.", SqlStates.CANCELLED, e);
        }
    }
}
