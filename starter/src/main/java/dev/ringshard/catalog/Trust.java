package dev.ringshard.catalog;

import dev.ringshard.SetupException;
import dev.ringshard.jdbc.Session;

/**
 * Whether the catalog may be believed. One that has gone back in time has an old ring, old jobs, old sequence blocks
 * and too few commit decisions, so nothing acts on it until it has been rebuilt.
 */
public final class Trust {

    public static final String REBUILD =
            "Rebuild the catalog from the shards: run the rebalancer service, and POST /actuator/catalog.";

    public static final String FORK = "To run a copy as a cluster of its own, copy every shard and run:"
            + " java -jar ringshard-rebalancer-exec.jar fork --help.";

    /** For a home that is older than its shards. */
    public static final String REMEDIES = FORK + " If this is the cluster's own home: " + REBUILD;

    private final Session home;

    public Trust(Session home) {
        this.home = home;
    }

    /** Returns the refusal for a database that has been a cluster's home. */
    public static SetupException lost() {
        return new SetupException(
                "The database at spring.datasource.url belongs to a cluster, but its schema ringshard is missing or"
                        + " incomplete. Other shards may hold its rows, so no new cluster is founded on it.",
                REBUILD);
    }

    /** Throws {@link SetupException} if the catalog is in doubt. */
    public void require() {
        home.first("SELECT doubt FROM ringshard.doubt() doubt WHERE doubt IS NOT NULL", (row, n) -> row.getString(1))
                .ifPresent(doubt -> {
                    throw refusal(doubt);
                });
    }

    /** Puts the catalog in doubt for every process. {@code reason} completes "... because". Returns the refusal. */
    public SetupException withdraw(String reason) {
        home.call(
                "INSERT INTO ringshard.trust (doubt) VALUES (?) ON CONFLICT (only_row) DO UPDATE SET doubt = excluded.doubt; NOTIFY "
                        + Catalog.CHANNEL,
                reason);
        return refusal(reason);
    }

    /** For a catalog that has just been founded or rebuilt. */
    public void grant() {
        home.execute("UPDATE ringshard.trust SET doubt = NULL; SELECT ringshard.confirm_restore()");
    }

    private SetupException refusal(String doubt) {
        boolean onlyRestored = home.isTrue("SELECT doubt IS NULL FROM ringshard.trust");
        return new SetupException(
                "The catalog on home is not used, because " + doubt + ".",
                REMEDIES
                        + (onlyRestored
                                ? " If every shard was restored in place to the same moment, or home has only been moved, it is"
                                        + " enough to run there: SELECT ringshard.confirm_restore()."
                                : ""));
    }
}
