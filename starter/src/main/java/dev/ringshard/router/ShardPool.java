package dev.ringshard.router;

import static dev.ringshard.router.PoolSource.CHECK_MILLIS;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.metrics.MetricsTrackerFactory;
import com.zaxxer.hikari.pool.HikariPool;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.Identity;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;

/** One shard's pool. While the shard cannot be reached, borrowers fail at once and do not wait for the pool's timeout. */
public final class ShardPool extends HikariDataSource {

    /** A borrower that loses the race for a full pool's one idle connection waits only this long for the next. */
    private static final long HANDOFF_TIMEOUT_MILLIS = 5;

    /** The lowest value that HikariCP accepts. */
    private static final Duration RESERVE_IDLE_TIMEOUT = Duration.ofSeconds(10);

    private final PoolSource source;
    private final HikariPool pool;
    private final int reserveSize;

    /** Null until it is first needed. */
    private volatile @Nullable ShardPool reserve;

    private ShardPool(HikariConfig config, PoolSource source) {
        super(config);
        this.source = source;
        this.pool = (HikariPool) getHikariPoolMXBean();
        // The bound is 1.5 * maximumPoolSize + 4. Ringshard's own sessions take those 4 on home, and 2 elsewhere.
        int halfSize = getMaximumPoolSize() / 2;
        this.reserveSize = source.shard().equals(Connector.HOME) ? Math.max(1, halfSize) : halfSize + 2;
    }

    static ShardPool open(
            HikariConfig config, SimpleDriverDataSource database, Identity identity, Consumer<Session> check) {
        PoolSource source = new PoolSource(database, identity, check);
        config.setDataSource(source);
        return new ShardPool(config, source);
    }

    @Override
    public Connection getConnection() throws SQLException {
        return awaitConnection(null);
    }

    /** Waits for a connection, for a borrower that holds none or takes its shards in the order of their names. */
    public BorrowedConnection borrow(Borrower borrower) throws SQLException {
        return new BorrowedConnection(awaitConnection(borrower), this);
    }

    private Connection awaitConnection(@Nullable Borrower borrower) throws SQLException {
        if (isClosed()) {
            return super.getConnection();
        }
        requireReachable();
        long limit = getConnectionTimeout();
        long started = System.nanoTime();
        for (long left = limit; ; ) {
            try {
                return pool.getConnection(Math.min(left, CHECK_MILLIS));
            } catch (SQLTransientConnectionException timeout) {
                SQLException failure = source.currentFailure();
                if (failure != null) {
                    throw source.down(failure);
                }
                if (borrower != null) {
                    borrower.requireActive();
                }
                source.reportWait();
                long waited = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - started);
                left = limit - waited;
                if (left <= 0) {
                    throw createTimeoutException(waited, timeout);
                }
            }
        }
    }

    /** Returns a connection, or null if getting one would mean waiting for another borrower. */
    @Nullable
    Connection tryConnection() throws SQLException {
        if (isClosed()) {
            return super.getConnection(); // It fails at once.
        }
        requireReachable();
        if (isFull()) {
            source.reportWait();
            return null;
        }
        try {
            return pool.getConnection(
                    pool.getTotalConnections() < getMaximumPoolSize() ? CHECK_MILLIS : HANDOFF_TIMEOUT_MILLIS);
        } catch (SQLTransientConnectionException timeout) {
            return null;
        }
    }

    /**
     * Throws if the last login failed and no existing connection can be expected to work. Borrowed connections to a
     * hung server do not count, since a fan-out would wait for them while it holds other shards' connections. A failed
     * login alone does not rule them out: it also times out when this process is paused.
     */
    private void requireReachable() throws SQLException {
        SQLException failure = source.currentFailure();
        if (failure != null && (source.isServerHung() ? pool.getIdleConnections() : pool.getTotalConnections()) == 0) {
            throw source.down(failure);
        }
    }

    /** @param timeout HikariCP's exception, whose SQLSTATE and cause are those of the last failed login */
    SQLException createTimeoutException(long waitedMillis, @Nullable SQLException timeout) {
        return new SQLTransientConnectionException(
                "Shard %s had no connection free in %d ms (total=%d, active=%d, waiting=%d)."
                        .formatted(
                                source.shard(),
                                waitedMillis,
                                pool.getTotalConnections(),
                                pool.getActiveConnections(),
                                pool.getThreadsAwaitingConnection()),
                timeout == null ? null : timeout.getSQLState(),
                timeout == null ? null : timeout.getCause());
    }

    /** Returns whether all the connections that the pool may have are borrowed. */
    boolean isFull() {
        return pool.getActiveConnections() >= getMaximumPoolSize();
    }

    boolean isUnreachable() {
        return source.isUnreachable();
    }

    Set<Integer> listBackendPids() throws SQLException {
        return source.listBackendPids();
    }

    String getShardName() {
        return source.shard();
    }

    int getReserveSize() {
        return reserveSize;
    }

    /** Returns the pool whose connections {@link ReserveAllocator} hands out, and opens it if necessary. */
    synchronized ShardPool getReserve() {
        ShardPool opened = reserve;
        if (opened == null) {
            HikariConfig config = new HikariConfig();
            copyStateTo(config);
            config.setPoolName(getPoolName() + "-reserve");
            config.setMaximumPoolSize(reserveSize);
            config.setMinimumIdle(0);
            config.setIdleTimeout(RESERVE_IDLE_TIMEOUT.toMillis());
            opened = new ShardPool(config, source);
            reserve = opened;
        }
        if (isClosed()) {
            opened.close();
        }
        return opened;
    }

    private Optional<ShardPool> findReserve() {
        return Optional.ofNullable(reserve);
    }

    void reportTo(MetricsTrackerFactory metrics) {
        if (getMetricsTrackerFactory() == null) {
            setMetricsTrackerFactory(metrics);
        }
        findReserve().ifPresent(opened -> opened.reportTo(metrics));
    }

    /** Makes its connections to another URL from now on, if this is one. Those that are lent go when they come back. */
    void follow(SimpleDriverDataSource database) {
        if (source.follow(database)) {
            evictConnections();
        }
    }

    void evictConnections() {
        pool.softEvictConnections();
        findReserve().ifPresent(ShardPool::evictConnections);
    }

    /** Waits for its borrowers, of whom there must be no new ones. */
    void closeWhenIdle() {
        do {
            Pause.sleep(Duration.ofMillis(CHECK_MILLIS));
        } while (isBusy());
        close();
    }

    boolean isBusy() {
        return pool.getActiveConnections() > 0
                || pool.getThreadsAwaitingConnection() > 0
                || findReserve().filter(ShardPool::isBusy).isPresent();
    }

    @Override
    public void close() {
        super.close();
        findReserve().ifPresent(ShardPool::close);
    }
}
