package dev.ringshard.jdbc;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketOption;
import java.util.Properties;
import javax.net.SocketFactory;
import jdk.net.ExtendedSocketOptions;

/**
 * Sockets that notice within about 20 seconds that their peer's machine is gone. Such a peer closes nothing, and by the
 * system's defaults a leader would wait two hours for its answer. A read timeout would not do, since building an index
 * can take longer than any. It is public because the driver makes it by name.
 */
public final class KeepAliveSockets extends SocketFactory {

    private static final int SECONDS = 5;
    private static final int PROBES = 3;

    /** The same for the server's end, so that a process whose machine is gone loses its locks. */
    static final String ON_SERVER =
            "SET tcp_keepalives_idle = %1$d; SET tcp_keepalives_interval = %1$d; SET tcp_keepalives_count = %2$d"
                    .formatted(SECONDS, PROBES);

    private static final String SHARD_PROPERTY = "ringshardShard";
    private static final String HOST_CONNECT_TIMEOUT_PROPERTY = "ringshardHostConnectTimeout";

    private final String shard;
    private final int hostConnectTimeoutMillis;

    /** Called by the driver, with the connection's properties. */
    public KeepAliveSockets(Properties properties) {
        shard = properties.getProperty(SHARD_PROPERTY, "");
        hostConnectTimeoutMillis = 1000 * Integer.parseInt(properties.getProperty(HOST_CONNECT_TIMEOUT_PROPERTY, "0"));
    }

    /** Makes connections with {@code properties} use this factory, unless the application has configured its own. */
    static void install(String shard, Properties properties) {
        properties.putIfAbsent("socketFactory", KeepAliveSockets.class.getName());
        properties.putIfAbsent("tcpKeepAlive", "true");
        properties.setProperty(SHARD_PROPERTY, shard);
    }

    /**
     * Makes {@code connectTimeout} apply to each host of {@code url}, and returns the URL to connect to. pgjdbc 42.7.11 to
     * 42.7.15 share one timeout between the hosts, so a first host that does not respond leaves the second 1 ms.
     */
    static ShardUrl applyConnectTimeoutPerHost(ShardUrl url, Properties properties) {
        if (!KeepAliveSockets.class.getName().equals(properties.get("socketFactory"))) {
            return url;
        }
        properties.put(HOST_CONNECT_TIMEOUT_PROPERTY, String.valueOf(properties.get("connectTimeout")));
        return url.with("connectTimeout", "0");
    }

    /** The only overload that the driver calls. A {@link ServerMonitor} watches the socket. */
    @Override
    public Socket createSocket() throws IOException {
        return tuned(new MonitoredSocket(shard, hostConnectTimeoutMillis));
    }

    @Override
    public Socket createSocket(String host, int port) throws IOException {
        return tuned(new Socket(host, port));
    }

    @Override
    public Socket createSocket(InetAddress host, int port) throws IOException {
        return tuned(new Socket(host, port));
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress localHost, int localPort) throws IOException {
        return tuned(new Socket(host, port, localHost, localPort));
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) throws IOException {
        return tuned(new Socket(host, port, localHost, localPort));
    }

    private static Socket tuned(Socket socket) throws IOException {
        setIfSupported(socket, ExtendedSocketOptions.TCP_KEEPIDLE, SECONDS);
        setIfSupported(socket, ExtendedSocketOptions.TCP_KEEPINTERVAL, SECONDS);
        setIfSupported(socket, ExtendedSocketOptions.TCP_KEEPCOUNT, PROBES);
        return socket;
    }

    private static void setIfSupported(Socket socket, SocketOption<Integer> option, int value) throws IOException {
        if (socket.supportedOptions().contains(option)) {
            socket.setOption(option, value);
        }
    }
}
