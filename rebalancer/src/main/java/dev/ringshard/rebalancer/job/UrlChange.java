package dev.ringshard.rebalancer.job;

import static java.util.Objects.requireNonNull;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Moves;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Probe;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ring.Ranges;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Decides whether a shard that is ready may be given another URL. It changes nothing. */
final class UrlChange {

    private UrlChange() {}

    /** {@code changed} is the shard with its new URL. */
    static void admit(Connector connector, Session home, ClusterState cluster, Shard changed) {
        String name = changed.name();
        if (changed.isHome()) {
            throw new SetupException(
                    "Home's URL is spring.datasource.url, since the catalog itself is there.",
                    "Change that. To follow a promotion without a restart, name every server of home in it.");
        }
        Identity identity = new Identity(cluster.id(), name);
        try (Session next = connector.open(name, changed.url())) {
            next.limitWaitsTo(Duration.ofSeconds(5));
            identity.require(next);
            requireRangesOfCatalog(home, next);
            requireOnePrimary(connector, cluster, next);
        } catch (ShardException e) {
            throw new SetupException(
                    String.valueOf(e.getMessage()),
                    "Check the url, and that it leads to a primary that takes the application's credentials.",
                    e);
        }
    }

    /** The catalog is read on both sides of the shard, so that a hand-over meanwhile does not pass for a difference. */
    private static void requireRangesOfCatalog(Session home, Session next) {
        Ranges listed = new Catalog(home).ring().rangesOf(next.shard());
        Ranges owned = new Ownership(next).owned();
        Ranges differing = listed.minus(owned).plus(owned.minus(listed));
        for (Move move : new Moves(home).underWay()) {
            differing = differing.minus(move.ranges());
        }
        if (!differing.isEmpty() && listed.equals(new Catalog(home).ring().rangesOf(next.shard()))) {
            throw new SetupException(
                    "The url leads to an old copy of shard " + next.shard()
                            + ", which owns other ranges than the catalog says.",
                    "Give the shard's primary.");
        }
    }

    /** Routers do not all change over at one moment, so two primaries would both take writes. */
    private static void requireOnePrimary(Connector connector, ClusterState cluster, Session next) {
        long mark = ThreadLocalRandom.current().nextLong();
        next.call("SELECT pg_advisory_lock(?)", mark);
        Probe.Result<Boolean> elsewhere = requireNonNull(Probe.each(
                        connector,
                        cluster.id(),
                        List.of(cluster.shard(next.shard())),
                        old -> old.isTrue("SELECT pg_try_advisory_lock(?)", mark))
                .get(next.shard()));
        if (Boolean.TRUE.equals(elsewhere.value())) {
            throw new SetupException(
                    "Shard " + next.shard()
                            + " still takes writes at its old URL, and the new one leads to another copy of it.",
                    "Stop the old primary first.");
        }
    }
}
