package dev.ringshard.jdbc;

import java.net.InetSocketAddress;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.util.HostSpec;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Detects that the server at one address has stopped responding, and then aborts this process's sockets to it.
 *
 * <p>A read timeout cannot distinguish a hung server from a long query. So when work is waiting and no socket has
 * received data for {@link #STALLED_SAMPLE_COUNT} samples, the monitor sends a {@link ServerProbe}. If that times out too,
 * the server is unresponsive until a later probe gets a response. Monitors are per address, not per shard, because
 * after a failover a shard's old primary can be hung while its new one responds.
 */
public final class ServerMonitor {

    private static final Logger log = LoggerFactory.getLogger(ServerMonitor.class);
    private static final Duration SAMPLE_INTERVAL = Duration.ofMillis(500);
    private static final int STALLED_SAMPLE_COUNT = 3;
    private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(4);

    /** How long an unresponsive server is still probed after the last attempt to connect to it. */
    private static final Duration UNRESPONSIVE_RETENTION = Duration.ofMinutes(10);

    static final Duration MIN_DETECTION_TIME =
            SAMPLE_INTERVAL.multipliedBy(STALLED_SAMPLE_COUNT - 1).plus(PROBE_TIMEOUT);

    /** Static because the driver instantiates socket factories by class name. */
    private static final Map<InetSocketAddress, ServerMonitor> MONITORS = new ConcurrentHashMap<>();

    private final InetSocketAddress address;
    private final Set<MonitoredSocket> sockets = ConcurrentHashMap.newKeySet();
    private volatile boolean unresponsive;
    private volatile boolean poolWaitReported;
    private volatile long lastRegistrationNanos;

    private ServerMonitor(InetSocketAddress address) {
        this.address = address;
    }

    /** Adds {@code socket} to the monitor of {@code address}, which is started if necessary, and returns the monitor. */
    static ServerMonitor register(InetSocketAddress address, MonitoredSocket socket) {
        return MONITORS.compute(address, (_, running) -> {
            ServerMonitor monitor = running != null ? running : new ServerMonitor(address);
            monitor.sockets.add(socket);
            monitor.lastRegistrationNanos = System.nanoTime();
            if (running == null) {
                Thread.ofVirtual()
                        .name("ringshard-server-monitor")
                        .inheritInheritableThreadLocals(false)
                        .start(monitor::run);
            }
            return monitor;
        });
    }

    /** Returns the monitor of the server of {@code connection}, or null if it uses a custom socket factory. */
    public static @Nullable ServerMonitor findMonitor(Connection connection) throws SQLException {
        HostSpec host =
                connection.unwrap(BaseConnection.class).getQueryExecutor().getHostSpec();
        return MONITORS.get(new InetSocketAddress(host.getHost(), host.getPort()));
    }

    void unregister(MonitoredSocket socket) {
        sockets.remove(socket);
    }

    public boolean isUnresponsive() {
        return unresponsive;
    }

    /** Counts a wait for a pooled connection like a blocked socket, until the server next responds. */
    public void reportPoolWait() {
        poolWaitReported = true;
    }

    private void run() {
        int stalledSampleCount = 0;
        do {
            Pause.sleep(SAMPLE_INTERVAL);
            if (unresponsive) {
                checkRecovery();
                continue;
            }
            boolean stalled =
                    !pollReceived() && (poolWaitReported || sockets.stream().anyMatch(MonitoredSocket::isBlocked));
            stalledSampleCount = stalled ? stalledSampleCount + 1 : 0;
            if (stalledSampleCount == STALLED_SAMPLE_COUNT) {
                checkResponse();
                stalledSampleCount = 0;
            }
            if (stalledSampleCount == 0) {
                poolWaitReported = false;
            }
        } while (!removeIfUnused());
    }

    private void checkResponse() {
        if (!ServerProbe.awaitResponse(address, PROBE_TIMEOUT) && !pollReceived()) {
            log.warn("The server at {} does not respond. Its connections are aborted until it does", address);
            unresponsive = true;
            sockets.forEach(MonitoredSocket::abort);
        }
    }

    private void checkRecovery() {
        if (ServerProbe.awaitResponse(address, PROBE_TIMEOUT)) {
            log.info("The server at {} responds again", address);
            unresponsive = false;
        }
    }

    private boolean pollReceived() {
        boolean received = false;
        for (MonitoredSocket socket : sockets) {
            received |= socket.pollReceived();
        }
        return received;
    }

    private boolean removeIfUnused() {
        return MONITORS.computeIfPresent(address, (_, monitor) -> isInUse() ? monitor : null) == null;
    }

    private boolean isInUse() {
        return !sockets.isEmpty()
                || (unresponsive && System.nanoTime() - lastRegistrationNanos < UNRESPONSIVE_RETENTION.toNanos());
    }
}
