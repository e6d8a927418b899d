package dev.ringshard.rebalancer.job;

import static java.util.Objects.requireNonNull;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Sessions;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.jdbc.StoredUrl;
import dev.ringshard.standby.StandbyLists;
import dev.ringshard.standby.StandbyOptions;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What operators do with shards. Nothing here moves a row: the next job does. */
public final class ShardDesk {

    private final Connector connector;
    private final Duration maxStandbyLag;

    public ShardDesk(Connector connector) {
        this(connector, StandbyOptions.DEFAULT.maxLag());
    }

    public ShardDesk(Connector connector, Duration maxStandbyLag) {
        this.connector = connector;
        this.maxStandbyLag = maxStandbyLag;
    }

    public List<ShardView> list() {
        try (Session home = connector.openHome()) {
            ClusterState cluster = new Catalog(home).require();
            return ShardView.of(connector, cluster, cluster.shards().values(), maxStandbyLag);
        }
    }

    public ShardView put(String name, @Nullable String url, @Nullable Double weight) {
        return put(name, url, weight, null);
    }

    /**
     * Registers a shard, or changes one. What is null stays as it is, and a new shard's weight is 1. Commas part the
     * standbys. A shard that is leaving stays after all, unless only its servers change.
     */
    public ShardView put(String name, @Nullable String url, @Nullable Double weight, @Nullable String standbys) {
        List<ShardUrl> standbyUrls = standbys == null ? null : StandbyLists.parse(standbys, ShardUrl::parseUntrusted);
        try (Sessions sessions = new Sessions(connector)) {
            Session home = sessions.home();
            Catalog catalog = new Catalog(home);
            ClusterState cluster = catalog.require();
            Shard known = cluster.shards().get(name);
            if (known == null && url == null) {
                throw new SetupException(
                        "No shard has that name, and the request has no url.",
                        "Give the new shard's JDBC URL as \"url\".");
            }
            StoredUrl stored = StoredUrl.parse(known == null ? "" : known.url());
            boolean sameUrl = known != null && (url == null || url.strip().equals(stored.url()));
            ShardUrl given =
                    sameUrl ? ShardUrl.parse(stored.url(), "The url") : ShardUrl.parseUntrusted(requireNonNull(url));
            boolean relocates = known != null && known.ready() && !sameUrl;
            Shard shard = Shard.wanted(name, given, weight != null ? weight : known != null ? known.weight() : 1)
                    .withUrl((sameUrl ? stored : relocates ? stored.changedTo(given) : given).toString());
            if (!sameUrl) {
                GivenUrl.requireNotOverridden(connector, shard, given);
            }
            if (relocates) {
                UrlChange.admit(connector, home, cluster, shard);
            } else if (!sameUrl) {
                GivenUrl.admit(sessions, cluster, shard);
            }
            if (standbyUrls != null) {
                StandbyLists.admit(
                        connector, cluster.id(), known == null ? shard : known.withUrl(shard.url()), standbyUrls);
            }
            boolean onlyServers = weight == null && (relocates || (sameUrl && standbys != null));
            home.transaction("", () -> {
                catalog.lock();
                Shard now = catalog.readInTransaction().shards().get(name);
                if (now != null && now.ready() && !now.url().equals(relocates ? stored.toString() : shard.url())) {
                    throw new SetupException("Shard " + name + " was changed during this request.", "Send it again.");
                }
                if (onlyServers && now != null) {
                    catalog.setUrl(name, shard.url());
                } else {
                    catalog.register(shard);
                }
                if (standbyUrls != null) {
                    catalog.setStandbys(name, standbyUrls, false);
                }
            });
            return view(catalog.read(), name);
        }
    }

    /** Marks a shard to be emptied and dropped by the next job. Returns nothing if there is no such shard. */
    public Optional<ShardView> remove(String name) {
        if (name.equals(Connector.HOME)) {
            throw new SetupException(
                    "Home holds the catalog and the unsharded tables, so it cannot be removed.",
                    "To empty it of sharded rows, set its weight to 0.");
        }
        try (Session home = connector.openHome()) {
            Catalog catalog = new Catalog(home);
            if (!catalog.require().shards().containsKey(name)) {
                return Optional.empty();
            }
            home.transaction("", () -> catalog.markLeaving(name));
            return Optional.of(view(catalog.read(), name));
        }
    }

    private ShardView view(ClusterState cluster, String name) {
        return ShardView.of(connector, cluster, List.of(cluster.shard(name)), maxStandbyLag)
                .getFirst();
    }
}
