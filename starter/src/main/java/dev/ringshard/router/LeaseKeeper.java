package dev.ringshard.router;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Leases;
import dev.ringshard.catalog.Trust;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ring.Ranges;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Renews a router's lease on a connection and a thread of its own, and keeps its view of the catalog current. */
final class LeaseKeeper implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(LeaseKeeper.class);
    private static final int RENEWALS_PER_LEASE = 5;
    private static final Duration RETRY = Duration.ofMillis(250);

    private final UUID id = UUID.randomUUID();
    private final String name;
    private final Connector connector;
    private final Duration duration;
    private final Consumer<ClusterState> onChange;
    private final Runnable onRefusal;
    private final Thread thread = new Thread(this::keep, "ringshard-lease");

    /** Earlier views on which unchecked work may still run. */
    private final List<View> retired = new ArrayList<>();

    private long honoured;
    private volatile View view;
    private volatile long renewedAt = System.nanoTime();
    private volatile @Nullable Session session;
    private volatile boolean closed;

    /** {@code onChange} hears of a new state before any work is routed by it, and {@code onRefusal} of a catalog in doubt. */
    LeaseKeeper(
            String name,
            Connector connector,
            Duration duration,
            ClusterState cluster,
            Consumer<ClusterState> onChange,
            Runnable onRefusal) {
        this.onRefusal = onRefusal;
        this.name = name;
        this.connector = connector;
        this.duration = duration;
        this.onChange = onChange;
        this.view = new View(cluster, new Lease());
    }

    /** Takes the first lease before it returns. */
    void start() {
        renew(connect());
        thread.setDaemon(true);
        thread.start();
    }

    View view() {
        return view;
    }

    Duration age() {
        return Duration.ofNanos(System.nanoTime() - renewedAt);
    }

    private void keep() {
        boolean failing = false;
        String refusal = null;
        while (!closed) {
            try {
                Session home = session;
                if (home == null) {
                    home = connect();
                } else {
                    awaitReasonToRenew(home);
                }
                renew(home);
                if (failing) {
                    log.info("The lease is renewed again");
                    failing = false;
                    refusal = null;
                }
            } catch (RuntimeException e) {
                // A restore first cuts the connection. The refusal that follows is what names the cure.
                boolean news = e instanceof SetupException && !Objects.equals(e.getMessage(), refusal);
                refusal = news ? e.getMessage() : refusal;
                if ((!failing || news) && !closed) {
                    log.warn(
                            "Cannot renew the lease. Once it runs out, every statement checks with its shard. {}",
                            e.getMessage());
                }
                if (news) {
                    onRefusal.run();
                }
                failing = true;
                disconnect();
                LockSupport.parkNanos(RETRY.toNanos());
            }
        }
        disconnect();
    }

    private Session connect() {
        Session home = connector.open(Connector.HOME, "", "ringshard-lease");
        session = home;
        home.limitWaitsTo(duration);
        new Identity(view.cluster().id(), Connector.HOME).require(home);
        // The server gives up too, or renewals that were blocked would pile up there.
        home.execute("SET statement_timeout = " + duration.toMillis() + "; LISTEN " + Catalog.CHANNEL);
        return home;
    }

    /** The renewal commits before the catalog is read: either a leader sees the lease, or this sees its announcement. */
    private void renew(Session home) {
        View old = view;
        long asked = System.nanoTime();
        new Leases(home).renew(id, name, honoured, old.cluster().ring().version(), duration);
        Catalog catalog = new Catalog(home);
        boolean changed = catalog.revision() != old.cluster().revision();
        ClusterState cluster = changed ? catalog.read() : old.cluster();
        requireCurrent(home, old, cluster);
        boolean unbroken = old.isLeased();
        if (changed) {
            onChange.accept(cluster);
        }
        if (changed || !unbroken) {
            view = new View(cluster, unbroken ? old.lease() : new Lease());
            retired.add(old);
        }
        // A hundredth less, for clocks that run at different speeds.
        view.lease().endAt(asked + duration.toNanos() / 100 * 99);
        renewedAt = asked;
        retired.removeIf(each -> !each.isLeased() || !each.hasUncheckedWorkOn(Ranges.ALL));
    }

    /** A catalog that has gone back in time is not followed, and the lease ends at once: the shards know better. */
    private static void requireCurrent(Session home, View old, ClusterState cluster) {
        try {
            Trust trust = new Trust(home);
            trust.require();
            if (cluster.revision() < old.cluster().revision()
                    || cluster.ring().version() < old.cluster().ring().version()) {
                throw trust.withdraw("a running instance has seen a newer one");
            }
        } catch (SetupException e) {
            if (old.isLeased()) {
                old.lease().endAt(System.nanoTime());
            }
            throw e;
        }
    }

    /** Returns when a renewal is due, the catalog has changed, or an announcement has come to be honoured. */
    private void awaitReasonToRenew(Session home) {
        long due = System.nanoTime() + duration.toNanos() / RENEWALS_PER_LEASE;
        ClusterState cluster = view.cluster();
        for (long left = due - System.nanoTime(); left > 0; left = due - System.nanoTime()) {
            boolean owed = cluster.announcement() > honoured;
            if (owed
                    && retired.stream()
                            .noneMatch(each -> each.isLeased() && each.hasUncheckedWorkOn(cluster.announced()))) {
                honoured = cluster.announcement();
                return;
            }
            if (home.awaitNotification(owed ? Duration.ofMillis(3) : Duration.ofNanos(left))) {
                return;
            }
        }
    }

    private void disconnect() {
        Session home = session;
        session = null;
        if (home != null) {
            home.close();
        }
    }

    /** Gives the lease up, so that no move waits for it to run out. */
    @Override
    public void close() {
        closed = true;
        disconnect();
        try {
            thread.join(duration.toMillis());
            if (!thread.isAlive()) {
                view.lease().endAt(System.nanoTime());
                try (Session home = connector.openHome()) {
                    new Leases(home).release(id);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (ShardException e) {
            log.debug("The lease is left to run out", e);
        }
    }
}
