package dev.ringshard.cluster;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.PositionTracker.ShardExecutor;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Asks every shard something at once, and takes silence for an answer. */
public final class Probe {

    private static final Duration LIMIT = Duration.ofSeconds(5);

    /** One of the two is null. */
    public record Result<T>(@Nullable T value, @Nullable String error) {}

    private Probe() {}

    public static <T> Map<String, Result<T>> each(
            Connector connector, UUID cluster, Collection<Shard> shards, Function<Session, T> question) {
        return askAll(connector::open, cluster, shards, question);
    }

    /** Like {@link #each}, without further connections. {@code question} must suit {@link Connector#openShared}. */
    public static <T> Map<String, Result<T>> askOnSharedConnections(
            Connector connector, UUID cluster, Collection<Shard> shards, Function<Session, T> question) {
        return askAll(connector::openShared, cluster, shards, question);
    }

    /** Returns an executor on the shared connections, which leaves out the shards that fail or do not answer. */
    static ShardExecutor createExecutor(Connector connector, ClusterState cluster) {
        return new ShardExecutor() {
            @Override
            public <T> Map<String, T> execute(Collection<String> names, Function<Session, T> function) {
                Map<String, T> values = new LinkedHashMap<>();
                askOnSharedConnections(
                                connector,
                                cluster.id(),
                                names.stream().map(cluster::shard).toList(),
                                function)
                        .forEach((name, result) ->
                                Optional.ofNullable(result.value()).ifPresent(value -> values.put(name, value)));
                return values;
            }
        };
    }

    /** @param opener opens a session, given a shard's name and URL */
    private static <T> Map<String, Result<T>> askAll(
            BiFunction<String, String, Session> opener,
            UUID cluster,
            Collection<Shard> shards,
            Function<Session, T> question) {
        Map<String, CompletableFuture<Result<T>>> asked = new LinkedHashMap<>();
        shards.forEach(shard -> asked.put(
                shard.name(),
                CompletableFuture.supplyAsync(
                                () -> ask(opener, cluster, shard, question), Threads.named("ringshard-probe"))
                        .completeOnTimeout(
                                new Result<>(
                                        null,
                                        "Shard " + shard.name() + " gave no answer in " + LIMIT.toSeconds() + " s."),
                                LIMIT.toSeconds(),
                                TimeUnit.SECONDS)));
        Map<String, Result<T>> results = new LinkedHashMap<>();
        asked.forEach((name, result) -> results.put(name, result.join()));
        return results;
    }

    private static <T> Result<T> ask(
            BiFunction<String, String, Session> opener, UUID cluster, Shard shard, Function<Session, T> question) {
        try (Session session = opener.apply(shard.name(), shard.url())) {
            session.limitWaitsTo(LIMIT);
            if (shard.ready()) {
                new Identity(cluster, shard.name()).require(session);
            }
            return new Result<>(question.apply(session), null);
        } catch (ShardException | SetupException e) {
            return new Result<>(null, e.getMessage());
        }
    }
}
