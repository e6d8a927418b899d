package dev.ringshard.router;

import dev.ringshard.commit.Waiters;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.SqlStates;
import dev.ringshard.jdbc.Threads;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps an outage of home from exhausting the other shards' pools. A transaction in doubt holds its locks until home is
 * back, so the statements that wait for them accumulate. When a pool is full, this cancels those of its statements.
 */
public final class InDoubtWaitCanceller implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(InDoubtWaitCanceller.class);
    private static final Duration INTERVAL = Duration.ofMillis(100);

    private final Pools pools;
    private final ScheduledExecutorService timer =
            Executors.newSingleThreadScheduledExecutor(Threads.named("ringshard-in-doubt")::createThread);

    /** The shard and process id of each cancelled statement whose failure has not been translated yet. */
    private final Set<Map.Entry<String, Integer>> cancelledBackends = new HashSet<>();

    InDoubtWaitCanceller(Pools pools) {
        this.pools = pools;
    }

    void start() {
        Future<?> _ = timer.scheduleWithFixedDelay(this::checkPools, 0, INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** Returns {@code failure}, or an exception with SQLSTATE 55P03 if this class cancelled the statement. */
    public SQLException translateFailure(SQLException failure, Borrower borrower) {
        if (!SqlStates.isCancellation(failure) || !removeCancelled(borrower.getBackendPids())) {
            return failure;
        }
        return new SQLTransientException(
                "The statement waited for a lock of a transaction in doubt, which cannot be resolved while shard home"
                        + " is unreachable. Roll back, and run the transaction again when home is back.",
                "55P03",
                failure);
    }

    private synchronized boolean removeCancelled(Map<String, Integer> pidsByShard) {
        return cancelledBackends.removeAll(pidsByShard.entrySet());
    }

    /** Synchronized so that a cancelled statement's thread waits until its backend has been recorded. */
    private synchronized void checkPools() {
        try {
            if (!pools.of(Connector.HOME).isUnreachable()) {
                cancelledBackends.clear();
                return;
            }
            for (ShardPool pool : pools.listPrimaryPools()) {
                if (pool.isFull() && !pool.isUnreachable()) {
                    String shard = pool.getShardName();
                    pools.runOnSharedConnection(
                                    shard,
                                    connection -> Waiters.cancelBehindPrepared(connection, pool.listBackendPids()))
                            .forEach(pid -> cancelledBackends.add(Map.entry(shard, pid)));
                }
            }
        } catch (SQLException | RuntimeException e) {
            log.debug("Cannot check for statements that wait for transactions in doubt", e);
        }
    }

    @Override
    public void close() {
        timer.shutdownNow();
    }
}
