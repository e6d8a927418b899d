package dev.ringshard.router;

import dev.ringshard.router.ReserveSlots.Slot;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds a connection for a borrower that already holds others. Such a borrower must not depend on a shard's main pool,
 * whose holders may be waiting for its connections or locks, so it can also use the shard's reserve. {@link ReserveSlots}
 * prevents deadlocks between the pools. A deadlock that remains fails one borrower with SQLSTATE 40P01.
 */
public final class ReserveAllocator {

    /** The main pool does not signal a free connection, so a waiter polls it. */
    private static final Duration POLL_INTERVAL = Duration.ofMillis(20);

    private static final Duration DEADLOCK_CHECK_INTERVAL = Duration.ofMillis(200);

    private final ReserveSlots slots = new ReserveSlots();
    private final BiPredicate<String, Set<Integer>> anyWaitsForLock;

    /** @param anyWaitsForLock given a shard and process ids, returns whether one of those backends waits for a lock */
    ReserveAllocator(BiPredicate<String, Set<Integer>> anyWaitsForLock) {
        this.anyWaitsForLock = anyWaitsForLock;
    }

    /** Waits for a connection of {@code pool} or of its reserve, for at most the pool's connection timeout. */
    public BorrowedConnection borrow(ShardPool pool, Borrower borrower) throws SQLException {
        Connection connection = pool.tryConnection();
        if (connection != null) {
            return new BorrowedConnection(connection, pool);
        }
        try {
            return awaitConnection(pool, borrower);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SQLException("Interrupted while waiting for a connection to shard " + pool.getShardName(), e);
        } finally {
            slots.endWait(borrower);
        }
    }

    /** Returns a connection of {@code pool} or of its reserve, or null instead of waiting for another borrower. */
    @Nullable
    BorrowedConnection tryBorrow(ShardPool pool, Borrower borrower) throws SQLException {
        Connection connection = pool.tryConnection();
        return connection != null
                ? new BorrowedConnection(connection, pool)
                : tryBorrowFromReserve(slots.tryAcquireRegular(pool, borrower));
    }

    private BorrowedConnection awaitConnection(ShardPool pool, Borrower borrower)
            throws SQLException, InterruptedException {
        long startNanos = System.nanoTime();
        long lastCheckNanos = startNanos;
        boolean blocksOtherSessions = false;
        while (true) {
            BorrowedConnection reserved =
                    tryBorrowFromReserve(slots.acquire(pool, borrower, blocksOtherSessions, POLL_INTERVAL));
            if (reserved != null) {
                return reserved;
            }
            Connection connection = pool.tryConnection();
            if (connection != null) {
                return new BorrowedConnection(connection, pool);
            }
            borrower.requireActive();
            long nowNanos = System.nanoTime();
            long waitedMillis = TimeUnit.NANOSECONDS.toMillis(nowNanos - startNanos);
            if (waitedMillis >= pool.getConnectionTimeout()) {
                throw pool.createTimeoutException(waitedMillis, null);
            }
            if (nowNanos - lastCheckNanos >= DEADLOCK_CHECK_INTERVAL.toNanos()) {
                blocksOtherSessions = borrower.blocksOtherSessions();
                if (isDeadlocked(pool, borrower, blocksOtherSessions) && slots.tryChooseVictim()) {
                    throw createDeadlockException(pool);
                }
                lastCheckNanos = System.nanoTime();
            }
        }
    }

    /** Releases {@code slot} unless it returns a connection. */
    private @Nullable BorrowedConnection tryBorrowFromReserve(@Nullable Slot slot) throws SQLException {
        if (slot == null) {
            return null;
        }
        Connection connection = null;
        try {
            ShardPool reserve = slot.pool().getReserve();
            connection = reserve.tryConnection();
            return connection == null
                    ? null
                    : new BorrowedConnection(connection, reserve, slot.emergency(), () -> slots.release(slot));
        } finally {
            if (connection == null) {
                slots.release(slot);
            }
        }
    }

    /** No server sees a wait for a pool. Such a wait closes a cycle either through other pools or through locks. */
    private boolean isDeadlocked(ShardPool pool, Borrower borrower, boolean blocksOtherSessions) {
        Set<Borrower> blockers = slots.findBlockers(pool, borrower);
        if (blockers.contains(borrower)) {
            return true;
        }
        if (!blocksOtherSessions) {
            return false;
        }
        Map<String, Set<Integer>> pidsByShard = new HashMap<>();
        for (Borrower blocker : blockers) {
            blocker.getBackendPids()
                    .forEach((shard, pid) -> pidsByShard
                            .computeIfAbsent(shard, _ -> new HashSet<>())
                            .add(pid));
        }
        return pidsByShard.entrySet().stream().anyMatch(pids -> anyWaitsForLock.test(pids.getKey(), pids.getValue()));
    }

    private static SQLException createDeadlockException(ShardPool pool) {
        return new SQLTransactionRollbackException(
                "Deadlock detected while waiting for a connection to shard " + pool.getShardName()
                        + ": its connections are held by work that waits for this transaction. Roll back, and run the"
                        + " transaction again. If this is frequent, raise spring.datasource.hikari.maximum-pool-size.",
                "40P01");
    }
}
