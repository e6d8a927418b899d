package dev.ringshard.standby;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.Holding;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ring.Ranges;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One standby as one router sees it. A thread of its own watches it, so that a silent one holds up no other. */
public final class Standby implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(Standby.class);
    private static final int BEATS_PER_LIMIT = 10;
    private static final Duration LONGEST_INTERVAL = Duration.ofSeconds(1);

    /** How long a standby that keeps up is given to replay a beat, so that it need not wait for the next round. */
    private static final Duration SECOND_LOOK = Duration.ofMillis(10);

    /** A beat, with the time and the catalog's revision from before it was made. */
    private record Sample(Beat beat, long asked, long revision) {}

    final String url;

    /** The statements that run on it now. */
    final AtomicInteger load = new AtomicInteger();

    private final Shard shard;
    private final Connector connector;
    private final StandbyPools pools;
    private final Duration maxLag;
    private final long interval;
    private final Thread thread = Threads.named("ringshard-standby").createThread(this::watch);
    private volatile ClusterState cluster;
    private volatile @Nullable Reading reading;
    private volatile boolean closed;
    private @Nullable String trouble;

    Standby(Connector connector, StandbyPools pools, Duration maxLag, ClusterState cluster, Shard shard, String url) {
        this.connector = connector;
        this.pools = pools;
        this.maxLag = maxLag;
        this.cluster = cluster;
        this.shard = shard;
        this.url = url;
        this.interval = Math.min(maxLag.toNanos() / BEATS_PER_LIMIT, LONGEST_INTERVAL.toNanos());
    }

    Standby start() {
        thread.start();
        return this;
    }

    /** Returns what it has, or null if it is down or lags past the limit. */
    public @Nullable Reading reading() {
        Reading last = reading;
        return last != null && last.isFresh() ? last : null;
    }

    /** Takes it out of use until it has answered again. */
    public void doubt() {
        reading = null;
        LockSupport.unpark(thread);
    }

    /** Ends the statement that {@link Preferences#take} counted. */
    public void release() {
        load.decrementAndGet();
    }

    void follow(ClusterState changed) {
        cluster = changed;
        LockSupport.unpark(thread);
    }

    private void watch() {
        while (!closed) {
            try {
                ShardUrl parsed = ShardUrl.parse(url, "A standby's URL");
                try (Pair pair = new Pair(connector, cluster.id(), shard, parsed)) {
                    pair.requireStandby();
                    serve(pair, parsed);
                }
            } catch (RuntimeException e) {
                report(String.valueOf(e.getMessage()));
                Pause.sleep(Duration.ofNanos(interval));
            }
        }
    }

    /** A restarted standby may be further back than it was, so a pool lasts only as long as the session that vouches for it. */
    private void serve(Pair pair, ShardUrl parsed) {
        String pool = pools.open(
                new Identity(cluster.id(), shard.name()),
                connector.standbyDataSource(shard.name(), shard.url(), parsed),
                pair::requireSameServer);
        try {
            measure(pair, pool);
        } finally {
            reading = null;
            // Reads that wait for a silent standby are cut, and go to the primary.
            pools.close(pool, pair.standbyAnswers());
        }
    }

    private void measure(Pair pair, String pool) {
        Deque<Sample> pending = new ArrayDeque<>();
        Sample replayed = null;
        long began = System.nanoTime();
        long ringVersion = -1;
        List<Holding> awaited = List.of();
        while (!closed) {
            ClusterState now = cluster;
            long asked = System.nanoTime();
            pending.removeIf(sample -> asked - sample.asked() > maxLag.toNanos());
            pending.add(new Sample(pair.beat(), asked, now.revision()));
            if (now.ring().version() != ringVersion) {
                ringVersion = now.ring().version();
                awaited = pair.holdings();
            }
            for (int look = 0; look < 2 && !pending.isEmpty(); look++) {
                Pause.sleep(SECOND_LOOK.multipliedBy(look));
                Beat last = pair.replayed();
                while (!pending.isEmpty() && last.covers(pending.getFirst().beat())) {
                    replayed = pending.removeFirst();
                }
                awaited = pair.notReplayed(awaited);
                if (replayed != null) {
                    Ranges missing = awaited.stream().map(Holding::ranges).reduce(Ranges.NONE, Ranges::plus);
                    reading = new Reading(
                            pool, replayed.asked() + maxLag.toNanos(), replayed.revision(), ringVersion, missing);
                }
            }
            if (asked - (replayed == null ? began : replayed.asked()) > maxLag.toNanos()) {
                report("It lags by more than " + maxLag.toMillis() + " ms.");
            } else if (replayed != null) {
                report(null);
            }
            LockSupport.parkNanos(interval);
        }
    }

    private void report(@Nullable String now) {
        if (now == null && trouble != null) {
            log.info("Standby {} of shard {} serves reads", url, shard.name());
        } else if (now != null && !now.equals(trouble) && !closed) {
            log.warn("Standby {} of shard {} is skipped. {}", url, shard.name(), now);
        }
        trouble = now;
    }

    @Override
    public void close() {
        closed = true;
        LockSupport.unpark(thread);
    }
}
