package dev.ringshard.standby;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.ShardUrl;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads, checks and stores the lists of standbys that configuration and operators give. */
public final class StandbyLists {

    private static final Logger log = LoggerFactory.getLogger(StandbyLists.class);
    private static final int MOST = 16;
    private static final Duration PROOF = Duration.ofSeconds(3);

    private StandbyLists() {}

    /** Reads URLs that commas part. A comma may also stand inside one. */
    public static List<ShardUrl> parse(String text, Function<String, ShardUrl> parser) {
        List<ShardUrl> urls = Stream.of(text.split(",(?=\\s*(?:jdbc:|,|$))", -1))
                .filter(url -> !url.isBlank())
                .map(parser)
                .toList();
        if (urls.size() > MOST) {
            throw new SetupException("A shard has more than " + MOST + " standbys.", "List fewer.");
        }
        if (urls.stream().anyMatch(ShardUrl::hasSeveralHosts)) {
            throw new SetupException("A standby's URL names several hosts.", "Give each standby a URL of its own.");
        }
        if (urls.stream().map(ShardUrl::address).distinct().count() < urls.size()) {
            throw new SetupException("A standby is listed twice.", "List each once.");
        }
        return urls;
    }

    /** Refuses the list unless each standby that is new in it follows the shard's primary now. */
    public static void admit(Connector connector, UUID cluster, Shard shard, List<ShardUrl> urls) {
        eachNew(shard, urls, url -> {
            try (Pair pair = new Pair(connector, cluster, shard, url)) {
                if (!shard.ready()) {
                    pair.requireCopy(); // There is no identity to replay yet. Routers check it before they read.
                    requireRecovery(pair);
                    return;
                }
                pair.requireStandby();
                if (!pair.lagAfter(PROOF).isZero()) {
                    throw new SetupException(
                            "It has not replayed a write to the primary in " + PROOF.toSeconds() + " s.",
                            "Check that it streams from this shard's primary, and let it catch up.");
                }
            } catch (ShardException e) {
                throw new SetupException(
                        String.valueOf(e.getMessage()), "Check the URL, and that it and its primary are up.", e);
            }
        });
    }

    private static void requireRecovery(Pair pair) {
        if (!pair.standby.isTrue("SELECT pg_is_in_recovery()")) {
            throw new SetupException("It is not a standby: the server is not in recovery.", "Correct the URL.");
        }
    }

    /**
     * Stores the configured lists that have changed since a start last stored them, so a restart undoes no operator's
     * change. A standby that is down, late or promoted does not stop the start.
     */
    public static void configure(Connector connector, Map<String, List<ShardUrl>> lists) {
        if (lists.isEmpty()) {
            return;
        }
        try (Session home = connector.openHome()) {
            Catalog catalog = new Catalog(home);
            ClusterState cluster = catalog.read();
            lists.forEach((name, urls) -> {
                Shard shard = cluster.shards().get(name);
                if (shard == null) {
                    log.warn("ringshard.shards.{}.standbys is not used, since the catalog has no such shard", name);
                } else if (!catalog.wereConfigured(name, urls)) {
                    eachNew(shard, urls, url -> check(connector, cluster.id(), shard, url));
                    home.transaction("", () -> catalog.setStandbys(name, urls, true));
                }
            });
        }
    }

    private static void check(Connector connector, UUID cluster, Shard shard, ShardUrl url) {
        try (Pair pair = new Pair(connector, cluster, shard, url)) {
            pair.requireCopy();
        } catch (ShardException e) {
            log.warn("Cannot check standby {} now. {}", url, e.getMessage());
        }
    }

    private static void eachNew(Shard shard, List<ShardUrl> urls, Consumer<ShardUrl> check) {
        for (ShardUrl url : urls) {
            try {
                if (!shard.standbys().contains(url.toString())) {
                    check.accept(url);
                }
            } catch (SetupException e) {
                throw new SetupException("Standby " + url + " is refused. " + e.problem(), e.action(), e);
            }
        }
    }
}
