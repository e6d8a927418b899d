package dev.ringshard.router;

import static java.util.Objects.requireNonNull;

import dev.ringshard.SetupException;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Poolers;
import dev.ringshard.jdbc.ServerMonitor;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.jdbc.UnresponsiveServerException;
import dev.ringshard.ownership.Identity;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;

/** Makes a pool's connections. It checks each, since a host name can come to mean another server, and remembers how the last fared. */
final class PoolSource extends DelegatingDataSource {
    /** How often a waiting borrower looks whether the shard is down, and how often one that is down is tried. */
    static final long CHECK_MILLIS = 500;

    private static final String TOO_MANY_CONNECTIONS = "53300";

    private volatile SimpleDriverDataSource database;
    private final Consumer<Session> check;
    private final Identity identity;
    private final AtomicBoolean trying = new AtomicBoolean();
    private volatile @Nullable SQLException failure;
    private volatile long failedAt;
    private volatile int loginTimeout;

    /** The connections that it has made. Closed ones are removed when the next is made. */
    private final Set<Connection> connections = ConcurrentHashMap.newKeySet();

    /** The monitor of the server that the latest connection went to. */
    private volatile @Nullable ServerMonitor server;

    PoolSource(SimpleDriverDataSource database, Identity identity, Consumer<Session> check) {
        super(database);
        this.database = database;
        this.identity = identity;
        this.check = check;
    }

    @Override
    public Connection getConnection() throws SQLException {
        try {
            Connection connection = connect();
            failure = null;
            return connection;
        } catch (SQLException e) {
            failedAt = System.nanoTime();
            // A full server is up, and a connection that the pool has may come free.
            failure = TOO_MANY_CONNECTIONS.equals(e.getSQLState()) ? null : e;
            throw e;
        }
    }

    String shard() {
        return identity.name();
    }

    /** Returns whether this is another URL, to which it connects from now on. */
    boolean follow(SimpleDriverDataSource next) {
        if (Objects.equals(next.getUrl(), database.getUrl())) {
            return false;
        }
        database = next;
        setLoginTimeout(loginTimeout);
        failure = null;
        return true;
    }

    /** Returns what to throw at a borrower while the shard is down. */
    SQLException down(SQLException cause) {
        tryAgainSoon();
        return new SQLTransientConnectionException(
                "Shard " + shard() + " cannot be reached, so its keys fail until it is back: "
                        + UnresponsiveServerException.getRootMessage(cause),
                "08001",
                cause);
    }

    /** Returns the process ids of the open connections of the pool and its reserve. */
    Set<Integer> listBackendPids() throws SQLException {
        removeClosedConnections();
        Set<Integer> pids = new HashSet<>();
        for (Connection connection : connections) {
            pids.add(Poolers.backendPid(connection));
        }
        return pids;
    }

    private void removeClosedConnections() throws SQLException {
        for (Iterator<Connection> iterator = connections.iterator(); iterator.hasNext(); ) {
            if (iterator.next().isClosed()) {
                iterator.remove();
            }
        }
    }

    /** Returns whether the server is hung, or a recent login has failed. */
    boolean isUnreachable() {
        return currentFailure() != null || isServerHung();
    }

    boolean isServerHung() {
        ServerMonitor monitor = server;
        return monitor != null && monitor.isUnresponsive();
    }

    /** Called by a borrower that waits. HikariCP attempts no login while its pool is full, and so would miss a hang. */
    void reportWait() {
        ServerMonitor monitor = server;
        if (monitor != null) {
            monitor.reportPoolWait();
            if (monitor.isUnresponsive()) {
                tryAgainSoon();
            }
        }
    }

    /** Returns why the shard is down. A failure that nothing has confirmed lately says nothing of now. */
    @Nullable
    SQLException currentFailure() {
        boolean recent = System.nanoTime() - failedAt < TimeUnit.MILLISECONDS.toNanos(2 * CHECK_MILLIS);
        return recent || trying.get() ? failure : null;
    }

    /** HikariCP sets this from its own timeout, and at shutdown waits that long for a connection being made. */
    @Override
    public void setLoginTimeout(int seconds) {
        requireNonNull(database.getConnectionProperties()).putIfAbsent("loginTimeout", String.valueOf(seconds));
        loginTimeout = seconds;
    }

    @Override
    public int getLoginTimeout() {
        return loginTimeout;
    }

    private Connection connect() throws SQLException {
        SimpleDriverDataSource current = database;
        Connection connection = current.getConnection();
        try {
            Poolers.requireOwnSession(connection, current);
            Session session = new Session(identity.name(), connection);
            identity.require(session);
            check.accept(session);
            server = ServerMonitor.findMonitor(connection);
            removeClosedConnections();
            connections.add(connection);
            return connection;
        } catch (SetupException | ShardException | SQLException e) {
            connection.close();
            throw new SQLException(e.getMessage(), "08004", e);
        }
    }

    /** HikariCP stops trying when no one waits for it, so this is what notices that the shard is back. */
    private void tryAgainSoon() {
        if (trying.compareAndSet(false, true)) {
            Threads.named("ringshard-reconnect").execute(() -> {
                try {
                    getConnection().close();
                } catch (SQLException stillDown) {
                    Pause.sleep(Duration.ofMillis(CHECK_MILLIS));
                } finally {
                    trying.set(false);
                }
            });
        }
    }
}
