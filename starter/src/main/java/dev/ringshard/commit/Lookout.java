package dev.ringshard.commit;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.Identity;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks shards at once and again and again, on sessions that it keeps. A silent shard does not hold up the others. */
final class Lookout implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(Lookout.class);
    private static final Duration WAIT = Duration.ofSeconds(2);

    /** The name alone will not do, since a new shard may take that of a removed one. */
    record Address(UUID cluster, String shard, String url) {

        static List<Address> ofReady(ClusterState cluster) {
            return cluster.readyShards().stream()
                    .map(shard -> new Address(cluster.id(), shard.name(), shard.url()))
                    .toList();
        }
    }

    private final Connector connector;
    private final ExecutorService threads;
    private final Map<Address, Session> sessions = new ConcurrentHashMap<>();
    private final Set<Address> busy = ConcurrentHashMap.newKeySet();

    Lookout(Connector connector, String name) {
        this.connector = connector;
        this.threads = Executors.newCachedThreadPool(Threads.named(name)::createThread);
    }

    /** Opens a session that is sure to be on that shard, and on which nothing waits for long. */
    static Session connect(Connector connector, UUID cluster, String shard, String url) {
        Session session = connector.openShared(shard, url);
        try {
            new Identity(cluster, shard).require(session);
            return session;
        } catch (RuntimeException e) {
            session.close();
            throw e;
        }
    }

    /** Returns the answers that came in time. */
    <T> Map<Address, T> ask(Collection<Address> shards, Function<Session, T> question) {
        Map<Address, CompletableFuture<Optional<T>>> asked = new HashMap<>();
        for (Address shard : shards) {
            if (busy.add(shard)) {
                asked.put(
                        shard,
                        CompletableFuture.supplyAsync(() -> ask(shard, question), threads)
                                .completeOnTimeout(Optional.empty(), WAIT.toMillis(), TimeUnit.MILLISECONDS));
            }
        }
        Map<Address, T> answers = new HashMap<>();
        asked.forEach((shard, answer) -> answer.join().ifPresent(value -> answers.put(shard, value)));
        return answers;
    }

    private <T> Optional<T> ask(Address shard, Function<Session, T> question) {
        try {
            Session session = sessions.get(shard);
            if (session == null) {
                session = connect(connector, shard.cluster(), shard.shard(), shard.url());
                sessions.put(shard, session);
            }
            return Optional.of(question.apply(session));
        } catch (RuntimeException e) {
            log.debug("Shard {} gave no answer", shard.shard(), e);
            disconnect(shard);
            return Optional.empty();
        } finally {
            if (threads.isShutdown()) {
                disconnect(shard);
            }
            busy.remove(shard);
        }
    }

    /** Closes the sessions of all other shards. */
    void keepOnly(Collection<Address> shards) {
        sessions.keySet().stream().filter(shard -> !shards.contains(shard)).forEach(this::disconnect);
    }

    private void disconnect(Address shard) {
        Session session = sessions.remove(shard);
        if (session != null) {
            session.close();
        }
    }

    @Override
    public void close() {
        threads.shutdown();
        keepOnly(Set.of());
    }
}
