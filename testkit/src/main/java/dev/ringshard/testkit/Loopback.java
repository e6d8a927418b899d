package dev.ringshard.testkit;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

/** Hands out ports on the loopback address. */
final class Loopback {

    static final String ADDRESS = "127.0.0.1";

    // Below the ephemeral range, or an outgoing connection could take a killed server's port before its restart.
    private static final int FIRST_PORT = 12_000;
    private static final int PORTS = 20_000;
    private static final AtomicInteger NEXT =
            new AtomicInteger(ThreadLocalRandom.current().nextInt(PORTS));

    private Loopback() {}

    static int freePort() {
        for (int attempt = 1; ; attempt++) {
            int port = FIRST_PORT + Math.floorMod(NEXT.getAndIncrement(), PORTS);
            try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getAllByName(ADDRESS)[0])) {
                return socket.getLocalPort();
            } catch (IOException e) {
                if (attempt == 100) {
                    throw new TestkitException("Found no free port on " + ADDRESS, e);
                }
            }
        }
    }
}
