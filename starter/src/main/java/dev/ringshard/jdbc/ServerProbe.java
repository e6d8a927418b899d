package dev.ringshard.jdbc;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;

/**
 * Tests whether a server responds, with the protocol's GSSENCRequest. PostgreSQL answers it before authentication, so a
 * probe is no login, uses none of {@code max_connections}, and succeeds on a server that has reached that limit. Unlike
 * an SSLRequest, it can be abandoned without an entry in the server's log.
 */
final class ServerProbe {

    private static final int GSSENC_REQUEST_CODE = 80877104;
    private static final byte[] REQUEST =
            ByteBuffer.allocate(8).putInt(8).putInt(GSSENC_REQUEST_CODE).array();

    /** The timeout is counted in intervals, so that a pause of this process uses up only one of them. */
    private static final int INTERVAL_MILLIS = 500;

    private ServerProbe() {}

    /** Returns false if the server at {@code address} neither answers nor refuses the connection within {@code timeout}. */
    static boolean awaitResponse(InetSocketAddress address, Duration timeout) {
        long remainingIntervals = timeout.toMillis() / INTERVAL_MILLIS;
        while (remainingIntervals > 0) {
            try (Socket socket = new Socket()) {
                // One interval is too short for the retransmission of a lost SYN, which is sent after 1 s.
                socket.connect(address, 4 * INTERVAL_MILLIS);
                socket.setSoTimeout(INTERVAL_MILLIS);
                socket.getOutputStream().write(REQUEST);
                return awaitReply(socket, remainingIntervals);
            } catch (SocketTimeoutException e) {
                remainingIntervals -= 4;
            } catch (NoRouteToHostException e) {
                remainingIntervals -= 4;
                Pause.sleep(Duration.ofMillis(INTERVAL_MILLIS));
            } catch (IOException e) {
                return true; // A refusal or reset is a response, and a local error is no evidence of a hang.
            }
        }
        return false;
    }

    private static boolean awaitReply(Socket socket, long intervalCount) throws IOException {
        for (long interval = 0; interval < intervalCount; interval++) {
            try {
                int _ = socket.getInputStream().read();
                return true;
            } catch (SocketTimeoutException e) {
                // The next interval follows.
            }
        }
        return false;
    }
}
