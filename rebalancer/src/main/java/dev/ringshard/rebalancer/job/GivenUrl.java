package dev.ringshard.rebalancer.job;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Admission;
import dev.ringshard.cluster.Agreement;
import dev.ringshard.cluster.Sessions;
import dev.ringshard.commit.Capacity;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.ownership.Identity;

/** Decides whether a URL from a request may stand for a shard. It changes nothing. */
public final class GivenUrl {

    private GivenUrl() {}

    /** This instance would connect to the configured URL, and so check another database than the given one. */
    public static void requireNotOverridden(Connector connector, Shard shard, ShardUrl given) {
        if (!shard.isHome()
                && !connector.urlOf(shard.name(), shard.url()).address().equals(given.address())) {
            throw new SetupException(
                    "ringshard.shards." + shard.name() + ".url gives that shard another URL.", "Make the two agree.");
        }
    }

    /** For a shard that is new or not yet ready. {@link UrlChange} is for one that is. */
    static void admit(Sessions sessions, ClusterState cluster, Shard shard) {
        // A shard that is ready is known by its identity. One that is not can only be compared directly.
        for (Shard other : cluster.shards().values()) {
            if (!other.ready() && !other.name().equals(shard.name())) {
                sessions.tryOpen(other);
            }
        }
        try {
            Session session = sessions.of(shard);
            Admission.requireUsable(session);
            Capacity.requireToJoin(cluster, session);
            new Identity(cluster.id(), shard.name()).requireUnclaimedOrSame(session);
            Identity.requireDistinct(sessions.all());
            Agreement.requireNotAheadOfHome(sessions.home(), session);
        } catch (ShardException e) {
            throw new SetupException(
                    String.valueOf(e.getMessage()),
                    "Check the url, and that the database exists and takes the application's credentials.",
                    e);
        }
    }
}
