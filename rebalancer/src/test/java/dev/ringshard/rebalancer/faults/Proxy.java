package dev.ringshard.rebalancer.faults;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.testkit.Database;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Pattern;

/** Stands between one process and the servers, on loopback. It reads just enough of the protocol to know a COMMIT. */
final class Proxy implements AutoCloseable {

    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final Pattern COMMIT = Pattern.compile("\\bCOMMIT\\b");

    private record Trap(Set<String> shards, Duration delay, CompletableFuture<Void> sprung) {}

    /** Keeps back one request that holds the text, or with {@code delivered} the server's answer to it. */
    record Stop(
            String shard, String text, boolean delivered, CompletableFuture<Void> reached, CompletableFuture<Void> go) {

        private void hold(Socket client) throws IOException {
            reached.complete(null);
            Waits.until("the test to go on", () -> go.isDone() || client.isClosed());
            if (client.isClosed()) {
                throw new IOException("The client was cut");
            }
        }
    }

    private interface Io {
        void run() throws IOException;
    }

    private final List<ServerSocket> listeners = new CopyOnWriteArrayList<>();
    private final Map<Socket, String> clients = new ConcurrentHashMap<>();
    private final AtomicReference<Trap> trap = new AtomicReference<>();
    private final List<Stop> stops = new CopyOnWriteArrayList<>();

    /** Returns the URL that leads to a shard's database. */
    String open(String shard, Database database) {
        int port = URI.create(database.url().substring("jdbc:".length())).getPort();
        return "jdbc:postgresql://" + open(shard, port) + "/" + database.name();
    }

    /** Returns the address that leads to a shard's server. */
    String open(String shard, int serverPort) {
        try {
            ServerSocket listener = new ServerSocket(0, 50, LOOPBACK);
            listeners.add(listener);
            inBackground(listener, () -> {
                while (!listener.isClosed()) {
                    Socket client = listener.accept();
                    inBackground(client, () -> relay(shard, client, serverPort));
                }
            });
            return LOOPBACK.getHostAddress() + ":" + listener.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void cut(String shard) {
        clients.forEach((client, to) -> {
            if (to.equals(shard)) {
                closeQuietly(client);
            }
        });
    }

    /** Cuts the next client that sends one of the shards a COMMIT, and delivers that COMMIT after the delay. */
    CompletableFuture<Void> cutNextCommit(Set<String> shards, Duration delay) {
        Trap set = new Trap(shards, delay, new CompletableFuture<>());
        trap.set(set);
        return set.sprung();
    }

    Stop stopNext(String shard, String text, boolean delivered) {
        Stop stop = new Stop(shard, text, delivered, new CompletableFuture<>(), new CompletableFuture<>());
        stops.add(stop);
        return stop;
    }

    private Optional<Stop> takeStop(String shard, byte[] batch) {
        return stops.stream()
                .filter(stop -> stop.shard().equals(shard) && new String(batch, ISO_8859_1).contains(stop.text()))
                .findFirst()
                .filter(stops::remove);
    }

    private static void relayAnswers(Socket server, Socket client, AtomicReference<Stop> stopped) throws IOException {
        byte[] buffer = new byte[8192];
        for (int length; (length = server.getInputStream().read(buffer)) >= 0; ) {
            Stop stop = stopped.getAndSet(null);
            if (stop != null) {
                stop.hold(client);
            }
            client.getOutputStream().write(buffer, 0, length);
        }
    }

    private void relay(String shard, Socket client, int serverPort) throws IOException {
        clients.put(client, shard);
        try (Socket server = new Socket(LOOPBACK, serverPort)) {
            client.setTcpNoDelay(true);
            server.setTcpNoDelay(true);
            AtomicReference<Stop> answerStop = new AtomicReference<>();
            inBackground(client, () -> relayAnswers(server, client, answerStop));
            Requests requests = new Requests(client);
            server.getOutputStream().write(requests.startup());
            while (!client.isClosed()) {
                byte[] batch = requests.next();
                Stop stop = takeStop(shard, batch).orElse(null);
                if (stop != null && stop.delivered()) {
                    answerStop.set(stop);
                } else if (stop != null) {
                    stop.hold(client);
                }
                Trap set = trap.get();
                if (requests.commits && set != null && set.shards().contains(shard) && trap.compareAndSet(set, null)) {
                    try {
                        client.close();
                        Pause.sleep(set.delay());
                        server.getOutputStream().write(batch);
                    } finally {
                        set.sprung().complete(null);
                    }
                } else {
                    server.getOutputStream().write(batch);
                }
            }
        } finally {
            clients.remove(client);
        }
    }

    private static void inBackground(Closeable socket, Io work) {
        Threads.named("proxy").execute(() -> {
            try (socket) {
                work.run();
            } catch (IOException e) {
                // One end is gone, and closing tells the other.
            }
        });
    }

    private static void closeQuietly(Closeable socket) {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        listeners.forEach(Proxy::closeQuietly);
        clients.keySet().forEach(Proxy::closeQuietly);
    }

    /** A client's messages. The driver prepares COMMIT once, and then only names it. */
    private static final class Requests {

        private final DataInputStream in;
        private final Set<String> preparedCommits = new HashSet<>();
        private final ByteArrayOutputStream batch = new ByteArrayOutputStream();

        /** The last batch holds a COMMIT. */
        boolean commits;

        Requests(Socket client) throws IOException {
            in = new DataInputStream(new BufferedInputStream(client.getInputStream()));
        }

        byte[] startup() throws IOException {
            body();
            return batch.toByteArray();
        }

        /** Returns the messages up to one after which the client may wait for the server. */
        byte[] next() throws IOException {
            batch.reset();
            commits = false;
            char type;
            do {
                type = (char) in.readUnsignedByte();
                batch.write(type);
                note(type, body());
            } while ("PBDEC".indexOf(type) >= 0);
            return batch.toByteArray();
        }

        private void note(char type, byte[] body) {
            if ("PBQ".indexOf(type) < 0) {
                return;
            }
            String[] fields = new String(body, ISO_8859_1).split("\0", 3);
            if (type != 'P') {
                commits |= type == 'B'
                        ? preparedCommits.contains(fields[1])
                        : COMMIT.matcher(fields[0]).find();
            } else if (COMMIT.matcher(fields[1]).find()) {
                preparedCommits.add(fields[0]);
            } else {
                preparedCommits.remove(fields[0]);
            }
        }

        private byte[] body() throws IOException {
            int length = in.readInt();
            byte[] body = new byte[length - Integer.BYTES];
            in.readFully(body);
            new DataOutputStream(batch).writeInt(length);
            batch.write(body);
            return body;
        }
    }
}
