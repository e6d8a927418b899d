package dev.ringshard.commit;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.commit.Lookout.Address;
import dev.ringshard.commit.Wait.Tagged;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Threads;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Breaks the deadlocks that no single server can see. A router does nothing until one of its transactions on several
 * shards has waited for a second. It then tags that transaction's backends, for all routers to see, and reads every
 * shard's waits. It cancels only its own transactions, and needs no catalog.
 */
final class Deadlocks implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(Deadlocks.class);
    private static final Duration INTERVAL = Duration.ofMillis(400);
    private static final Duration SUSPECT_AFTER = Duration.ofSeconds(1);

    private static final String BACKENDS =
            "SELECT pid, min(virtualtransaction), bool_or(NOT granted) FROM pg_locks WHERE pid = ANY (?) GROUP BY pid";

    /** Another router may read between the two statements, and then needs one more round. */
    private static final String PUBLISH = """
            SELECT pg_advisory_unlock_all();
            SELECT pg_try_advisory_lock_shared(tag, hashtext(id)) FROM unnest(?::int[], ?::text[]) t (tag, id)
            """;

    private record Backend(String virtualId, boolean waiting) {}

    /** A span with the backends that it had when the round began. */
    private record Suspect(Span span, Map<String, Integer> pids) {

        Tagged node() {
            return Tagged.of(span.id);
        }

        /** Otherwise a backend may have gone on to another transaction. */
        boolean isUnchanged() {
            return span.backends.entrySet().containsAll(pids.entrySet());
        }
    }

    private final Set<Span> open = ConcurrentHashMap.newKeySet();
    private final Supplier<ClusterState> cluster;
    private final Lookout lookout;
    private final ScheduledExecutorService timer =
            Executors.newScheduledThreadPool(1, Threads.named("ringshard-deadlocks")::createThread);
    private Set<Wait> lastRound = Set.of();

    /** Whether tags may be left on the shared connections, which outlive this class's sessions. */
    private boolean tagsPublished;

    Deadlocks(Connector connector, Supplier<ClusterState> cluster) {
        this.cluster = cluster;
        this.lookout = new Lookout(connector, "ringshard-deadlocks");
    }

    void start() {
        Future<?> _ = timer.scheduleWithFixedDelay(
                () -> {
                    try {
                        round();
                    } catch (RuntimeException e) {
                        log.debug("Cannot look for deadlocks now", e);
                    }
                },
                INTERVAL.toMillis(),
                INTERVAL.toMillis(),
                TimeUnit.MILLISECONDS);
    }

    Span watch() {
        return new Span(open);
    }

    private void round() {
        Set<Wait> before = lastRound;
        lastRound = Set.of();
        List<Suspect> suspects = open.stream()
                .filter(span -> System.nanoTime() - span.began > SUSPECT_AFTER.toNanos())
                .map(span -> new Suspect(span, span.backends))
                .toList();
        ClusterState now = cluster.get();
        List<Address> all = Address.ofReady(now);
        List<Address> used = all.stream()
                .filter(shard -> suspects.stream().anyMatch(each -> each.pids().containsKey(shard.shard())))
                .toList();
        Map<String, Map<Integer, Backend>> backends = new HashMap<>();
        lookout.ask(used, shard -> backendsOn(shard, suspects))
                .forEach((shard, found) -> backends.put(shard.shard(), found));
        List<Suspect> waiting = suspects.stream()
                .filter(each -> each.isUnchanged() && isWaiting(each, backends))
                .toList();
        if (waiting.isEmpty()) {
            if (tagsPublished) {
                lookout.ask(all, shard -> shard.hasRow("SELECT pg_advisory_unlock_all()"));
                tagsPublished = false;
            }
            lookout.keepOnly(used);
            return;
        }
        tagsPublished = true;
        lastRound = lookout
                .ask(all, shard -> {
                    publish(shard, waiting, backends.getOrDefault(shard.shard(), Map.of()));
                    return Wait.on(shard, now.id());
                })
                .values()
                .stream()
                .flatMap(List::stream)
                .collect(Collectors.toSet());
        // The shards answer at different moments. Only waits that span two rounds surely held all at once.
        Map<Tagged, List<Wait>> victims =
                WaitGraph.victims(lastRound.stream().filter(before::contains).toList());
        for (Suspect suspect : waiting) {
            List<Wait> cycle = victims.get(suspect.node());
            if (cycle != null) {
                cancel(suspect, cycle, all);
            }
        }
    }

    private static Map<Integer, Backend> backendsOn(Session shard, List<Suspect> suspects) {
        int[] pids = suspects.stream()
                .mapToInt(each -> each.pids().getOrDefault(shard.shard(), 0))
                .toArray();
        return shard
                .list(
                        BACKENDS,
                        (row, n) -> Map.entry(row.getInt(1), new Backend(row.getString(2), row.getBoolean(3))),
                        (Object) pids)
                .stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    private static boolean isWaiting(Suspect suspect, Map<String, Map<Integer, Backend>> backends) {
        return suspect.pids().entrySet().stream()
                .map(pid -> backends.getOrDefault(pid.getKey(), Map.of()).get(pid.getValue()))
                .anyMatch(backend -> backend != null && backend.waiting());
    }

    /** A tag names one virtual transaction, so one that outlives it misleads no one. */
    private static void publish(Session shard, List<Suspect> waiting, Map<Integer, Backend> backends) {
        Map<Integer, String> tags = new HashMap<>();
        for (Suspect suspect : waiting) {
            Backend backend = backends.get(suspect.pids().getOrDefault(shard.shard(), 0));
            if (backend != null) {
                tags.put(suspect.node().tag(), backend.virtualId());
            }
        }
        shard.call(PUBLISH, tags.keySet().toArray(Integer[]::new), tags.values().toArray(String[]::new));
    }

    private void cancel(Suspect victim, List<Wait> cycle, List<Address> all) {
        Wait own = cycle.getFirst();
        Set<String> shards = cycle.stream().map(Wait::shard).collect(Collectors.toCollection(TreeSet::new));
        victim.span().victimOn = shards;
        boolean missed = lookout.ask(
                        all.stream()
                                .filter(shard -> shard.shard().equals(own.shard()))
                                .toList(),
                        shard -> shard.isTrue(
                                "SELECT pg_cancel_backend(pid) FROM pg_locks WHERE pid = ? AND waitstart = ?::timestamptz",
                                own.pid(),
                                own.since()))
                .containsValue(false);
        if (missed) {
            victim.span().victimOn = Set.of();
        } else {
            log.info("Cancelled a statement on shard {}, to end a deadlock across shards {}", own.shard(), shards);
        }
    }

    @Override
    public void close() {
        timer.shutdownNow();
        lookout.close();
    }
}
