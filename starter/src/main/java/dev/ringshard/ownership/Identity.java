package dev.ringshard.ownership;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.StoredFormat;
import dev.ringshard.catalog.Trust;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;

/** The cluster and name that a shard stores, so that a wrong URL is refused. */
public record Identity(UUID cluster, String name) {

    public static final StoredFormat FORMAT = new StoredFormat(Identity.class, "shard_history", 3);

    private static final String QUERY = "SELECT cluster_id, name FROM ringshard.identity";

    public static Optional<Identity> of(Session session) {
        return FORMAT.existsOn(session)
                ? session.first(QUERY, (row, n) -> new Identity(row.getObject(1, UUID.class), row.getString(2)))
                : Optional.empty();
    }

    /** Refuses a database that is some other shard. One that is no shard at all passes. */
    public void requireUnclaimedOrSame(Session session) {
        of(session).ifPresent(this::requireSame);
    }

    /** Refuses a database that is not this shard. */
    public void require(Session session) {
        requireSame(of(session)
                .orElseThrow(() -> new SetupException(
                        "The URL of shard " + name + " leads to a database that is no shard.",
                        "Correct the URL, or restore the shard's database."
                                + (name.equals(Connector.HOME)
                                        ? " If only its schema ringshard was lost: " + Trust.REBUILD
                                        : ""))));
    }

    private void requireSame(Identity found) {
        if (!found.cluster.equals(cluster)) {
            throw new SetupException(
                    "The database given as shard %s is shard %s of another cluster (%s)."
                            .formatted(name, found.name, found.cluster),
                    "Correct the URL, or give an empty database.");
        }
        if (!found.name.equals(name)) {
            throw oneDatabase(name, found.name);
        }
    }

    /** Stores this identity on a database that has {@link #FORMAT}, unless it has one. */
    public void claim(Session session) {
        session.update(
                "INSERT INTO ringshard.identity (cluster_id, name) VALUES (?, ?) ON CONFLICT DO NOTHING",
                cluster,
                name);
        require(session);
    }

    /** Refuses two sessions on one database, however their URLs are spelled. It writes nothing. */
    public static void requireDistinct(List<Session> sessions) {
        // Advisory locks belong to a database, so only a session on the same one sees another's.
        int probe = ThreadLocalRandom.current().nextInt(1, Integer.MAX_VALUE);
        for (int i = 0; i < sessions.size(); i++) {
            Session session = sessions.get(i);
            session.first("""
                    SELECT objid::int FROM pg_locks WHERE locktype = 'advisory' AND classid = ? AND objsubid = 2
                      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                    """, (row, n) -> sessions.get(row.getInt(1)), probe).ifPresent(same -> {
                throw oneDatabase(session.shard(), same.shard());
            });
            session.call("SELECT pg_advisory_lock(?, ?)", probe, i);
        }
    }

    private static SetupException oneDatabase(String name, String other) {
        return new SetupException(
                "The database given as shard %s is the same database as shard %s, or a copy of it."
                        .formatted(name, other),
                "Give each shard a database of its own, under one name.");
    }
}
