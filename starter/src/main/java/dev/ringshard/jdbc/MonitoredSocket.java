package dev.ringshard.jdbc;

import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * A socket to a shard's server that exposes its I/O state to a {@link ServerMonitor}. A read or write only sets flags,
 * which the monitor samples.
 */
final class MonitoredSocket extends Socket {

    private final String shard;
    private final int connectTimeoutMillis;
    private volatile @Nullable ServerMonitor monitor;
    private volatile boolean blocked;
    private volatile boolean received;
    private volatile boolean aborted;
    private volatile String address = "";

    /** @param connectTimeoutMillis replaces the timeout that is passed to {@link #connect}, unless it is 0 */
    MonitoredSocket(String shard, int connectTimeoutMillis) {
        this.shard = shard;
        this.connectTimeoutMillis = connectTimeoutMillis;
    }

    /** Fails immediately while the server is unresponsive, so that the driver tries the URL's next host. */
    @Override
    public void connect(SocketAddress endpoint, int timeoutMillis) throws IOException {
        InetSocketAddress server = (InetSocketAddress) endpoint;
        address = server.getHostString() + ":" + server.getPort();
        ServerMonitor registered = ServerMonitor.register(server, this);
        monitor = registered;
        if (registered.isUnresponsive()) {
            abort();
        }
        blocked = true;
        try {
            super.connect(server, connectTimeoutMillis > 0 ? connectTimeoutMillis : timeoutMillis);
        } finally {
            endOperation();
        }
    }

    @Override
    public InputStream getInputStream() throws IOException {
        return new FilterInputStream(super.getInputStream()) {
            @Override
            public int read() throws IOException {
                byte[] buffer = new byte[1];
                return read(buffer, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(buffer[0]);
            }

            @Override
            public int read(byte[] buffer, int offset, int length) throws IOException {
                blocked = true;
                try {
                    int byteCount = in.read(buffer, offset, length);
                    if (byteCount > 0 && !received) {
                        received = true;
                    }
                    return byteCount;
                } finally {
                    endOperation();
                }
            }
        };
    }

    @Override
    public OutputStream getOutputStream() throws IOException {
        return new FilterOutputStream(super.getOutputStream()) {
            @Override
            public void write(int value) throws IOException {
                write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] buffer, int offset, int length) throws IOException {
                blocked = true;
                try {
                    out.write(buffer, offset, length);
                } finally {
                    endOperation();
                }
            }
        };
    }

    /** After {@link #abort}, replaces the operation's result or exception. */
    private void endOperation() throws UnresponsiveServerException {
        blocked = false;
        if (aborted) {
            throw new UnresponsiveServerException(shard, address);
        }
    }

    /** Returns whether a thread is in a connect, read or write. */
    boolean isBlocked() {
        return blocked;
    }

    /** Returns whether any bytes were read since the previous call. */
    boolean pollReceived() {
        boolean result = received;
        if (result) {
            received = false;
        }
        return result;
    }

    /**
     * Fails the running operation and all later ones. A connected socket is shut down instead of closed, because the
     * driver would report a closed one without attempting I/O, and so without the cause.
     */
    void abort() {
        aborted = true;
        try {
            if (isConnected()) {
                shutdownInput();
                shutdownOutput();
            } else {
                close();
            }
        } catch (IOException e) {
            // The socket is already closed or shut down.
        }
    }

    @Override
    public void close() throws IOException {
        ServerMonitor registered = monitor;
        if (registered != null) {
            registered.unregister(this);
        }
        super.close();
    }
}
