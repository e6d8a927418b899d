package dev.ringshard.ownership;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Trust;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Lanes;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.jdbc.StoredUrl;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Detects a configured URL that leads to a copy of a shard whose original is still at the catalog's URL. Positions
 * cannot tell the two apart if the cluster has been stopped since the copy was made. It writes nothing.
 */
public final class DuplicateCheck {
    private record CatalogEntry(Identity identity, String url) {}

    private DuplicateCheck() {}

    /** Throws {@link SetupException} if this process would use a copy. A copy of a cluster of one harms nothing. */
    public static void requireOriginals(Connector connector, Session home) {
        List<CatalogEntry> entries = home.list(
                "SELECT id, name, url FROM ringshard.cluster, ringshard.shard WHERE founded",
                (row, _) -> new CatalogEntry(
                        new Identity(row.getObject(1, UUID.class), row.getString(2)), row.getString(3)));
        if (entries.size() < 2) {
            return;
        }
        List<CatalogEntry> overridden = entries.stream()
                .filter(entry -> !connector
                        .urlOf(entry.identity().name(), entry.url())
                        .address()
                        .equals(parseUrl(entry.url()).address()))
                .toList();
        SetupException.throwAll(Lanes.map(overridden, entry -> findCopy(connector, entry)).stream()
                .flatMap(Optional::stream)
                .toList());
    }

    private static Optional<SetupException> findCopy(Connector connector, CatalogEntry entry) {
        String name = entry.identity().name();
        try (Session configured = connector.openProbe(name, connector.urlOf(name, entry.url()))) {
            return Identity.of(configured).equals(Optional.of(entry.identity()))
                            && isCopyOf(connector, configured, entry.identity(), entry.url())
                    ? Optional.of(new SetupException(
                            "The database given as shard %s is a copy: the original is running at %s."
                                    .formatted(name, parseUrl(entry.url()).address()),
                            Trust.FORK + " If the shard has moved for good, stop or drop the original."))
                    : Optional.empty();
        } catch (ShardException e) {
            return Optional.empty(); // The caller's own connection reports a shard that is down.
        }
    }

    /** Returns whether {@code catalogUrl} leads to another primary with {@code identity}, which is at least as new. */
    public static boolean isCopyOf(Connector connector, Session candidate, Identity identity, String catalogUrl) {
        try (Session original = connector.openProbe(identity.name(), parseUrl(catalogUrl))) {
            return Identity.of(original).equals(Optional.of(identity))
                    && !isSameDatabase(candidate, original)
                    && !isNewer(candidate, original);
        } catch (ShardException e) {
            return false;
        }
    }

    /** Returns whether {@code catalogUrl} leads to the database of {@code candidate}, however it is spelled. */
    public static boolean isReachedBy(Connector connector, Session candidate, String catalogUrl) {
        try (Session other = connector.openProbe(candidate.shard(), parseUrl(catalogUrl))) {
            return isSameDatabase(candidate, other);
        } catch (ShardException e) {
            return false;
        }
    }

    /** An advisory lock belongs to one database of one server. */
    private static boolean isSameDatabase(Session first, Session second) {
        long key = ThreadLocalRandom.current().nextLong();
        return first.transaction("", () -> {
            first.call("SELECT pg_advisory_xact_lock(?)", key);
            return !second.isTrue("SELECT pg_try_advisory_xact_lock(?)", key);
        });
    }

    private static boolean isNewer(Session candidate, Session original) {
        int order = Long.compare(
                new PositionStore(candidate).readLastMillis(), new PositionStore(original).readLastMillis());
        return order != 0
                ? order > 0
                : Identity.FORMAT.isWholeOn(candidate) && Witness.revisionOn(candidate) > Witness.revisionOn(original);
    }

    private static ShardUrl parseUrl(String catalogUrl) {
        return ShardUrl.parse(StoredUrl.parse(catalogUrl).url(), "A URL in the catalog");
    }
}
