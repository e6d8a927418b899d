package dev.ringshard.testkit;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Independent PostgreSQL servers on loopback. Closing the cluster stops them and deletes their data, and so does the
 * end of the JVM, even by SIGKILL.
 *
 * <pre>{@code
 * try (PostgresCluster cluster = PostgresCluster.start(3)) {
 *     Database home = cluster.server(0).createDatabase();
 * }
 * }</pre>
 */
public final class PostgresCluster implements AutoCloseable {

    private final List<PostgresServer> servers;

    private PostgresCluster(List<PostgresServer> servers) {
        this.servers = List.copyOf(servers);
    }

    /** Starts durable servers from the installed PostgreSQL, or from embedded binaries on a machine with none. */
    public static PostgresCluster start(int servers) {
        return builder().servers(servers).start();
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Returns a server by its index, from 0. */
    public PostgresServer server(int index) {
        return servers.get(index);
    }

    public List<PostgresServer> servers() {
        return servers;
    }

    @Override
    public void close() {
        CompletableFuture.allOf(servers.stream()
                        .map(server -> CompletableFuture.runAsync(server::destroy, PostgresCluster::onNewThread))
                        .toArray(CompletableFuture<?>[]::new))
                .join();
    }

    private static PostgresCluster startInParallel(int count, Supplier<PostgresServer> server) {
        List<CompletableFuture<PostgresServer>> starts = Stream.generate(
                        () -> CompletableFuture.supplyAsync(server, PostgresCluster::onNewThread))
                .limit(count)
                .toList();
        List<PostgresServer> started = new ArrayList<>();
        List<CompletionException> failures = new ArrayList<>();
        for (CompletableFuture<PostgresServer> start : starts) {
            try {
                started.add(start.join());
            } catch (CompletionException e) {
                failures.add(e);
            }
        }
        PostgresCluster cluster = new PostgresCluster(started);
        if (!failures.isEmpty()) {
            cluster.close();
            CompletionException first = failures.getFirst();
            throw first.getCause() instanceof RuntimeException cause ? cause : first;
        }
        return cluster;
    }

    private static void onNewThread(Runnable work) {
        new Thread(work, "ringshard-testkit").start();
    }

    /** Of {@link #binaries}, {@link #embedded} and {@link #testcontainers}, the last call wins. */
    public static final class Builder {

        private static final Set<String> RESERVED = Set.of("listen_addresses", "port");

        private final Map<String, String> settings = new LinkedHashMap<>();
        private Function<Map<String, String>, Supplier<ServerProcess>> launcher = local(Binaries::byDefault);
        private int servers = 1;
        private boolean durable = true;

        private Builder() {}

        /** The default is one. */
        public Builder servers(int servers) {
            if (servers < 1) {
                throw new IllegalArgumentException("A cluster needs at least one server, not " + servers);
            }
            this.servers = servers;
            return this;
        }

        /** Sets a parameter of {@code postgresql.conf} on every server. It overrides {@link #durable}. */
        public Builder setting(String name, String value) {
            String parameter = name.toLowerCase(Locale.ROOT);
            if (RESERVED.contains(parameter)) {
                throw new IllegalArgumentException(
                        name + " cannot be set: each server listens on loopback, at PostgresServer.port()");
            }
            settings.put(parameter, value);
            return this;
        }

        /** On by default. Off, {@code fsync} and {@code synchronous_commit} are off, so a kill loses commits, and logins are quicker. */
        public Builder durable(boolean durable) {
            this.durable = durable;
            return this;
        }

        /** Uses {@code initdb} and {@code postgres} from this folder. */
        public Builder binaries(Path binDir) {
            launcher = local(() -> Binaries.checked(binDir));
            return this;
        }

        /** Uses the embedded binaries, even where PostgreSQL is installed. */
        public Builder embedded() {
            launcher = local(EmbeddedBinaries::folder);
            return this;
        }

        /** Runs each server in a local Docker container of an image such as {@code postgres:18}. */
        public Builder testcontainers(String image) {
            try {
                Class.forName(
                        "org.testcontainers.postgresql.PostgreSQLContainer", false, Builder.class.getClassLoader());
            } catch (ClassNotFoundException e) {
                throw new TestkitException("Add org.testcontainers:testcontainers-postgresql as a test dependency", e);
            }
            launcher = all -> () -> ContainerProcess.start(image, all);
            return this;
        }

        /** Returns once every server accepts connections. If one fails, none is left running. */
        public PostgresCluster start() {
            Map<String, String> all = new LinkedHashMap<>();
            all.put("fsync", durable ? "on" : "off");
            all.put("synchronous_commit", durable ? "on" : "off");
            all.put("max_prepared_transactions", settings.getOrDefault("max_connections", "100"));
            all.putAll(settings);
            Supplier<ServerProcess> process = launcher.apply(all);
            return startInParallel(servers, () -> PostgresServer.on(process.get(), !durable));
        }

        private static Function<Map<String, String>, Supplier<ServerProcess>> local(Supplier<Path> binaries) {
            return all -> {
                Path folder = binaries.get();
                return () -> LocalProcess.start(folder, all);
            };
        }
    }
}
