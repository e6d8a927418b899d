package dev.ringshard.catalog;

import dev.ringshard.jdbc.Session;
import java.time.Duration;
import java.util.List;
import java.util.UUID;

/** The routers' leases. Their expiry is measured on home's clock. */
public final class Leases {

    /** A router that holds a lease, with the ring version that it had when it last renewed. */
    public record Holder(String name, long ringVersion, double leaseSecondsLeft) {}

    private final Session home;

    public Leases(Session home) {
        this.home = home;
    }

    /** Commits a renewal that states the newest announcement that the router honours. */
    public void renew(UUID router, String name, long honours, long ringVersion, Duration duration) {
        home.update("""
                INSERT INTO ringshard.lease VALUES (?, ?, ?, ?, clock_timestamp() + ? * interval '1 millisecond')
                ON CONFLICT (router) DO UPDATE SET honours = excluded.honours, ring_version = excluded.ring_version,
                    expires_at = greatest(lease.expires_at, excluded.expires_at)
                """, router, name, honours, ringVersion, duration.toMillis());
    }

    /** Ends a router's lease, and forgets those that ran out long ago. */
    public void release(UUID router) {
        home.update("DELETE FROM ringshard.lease WHERE router = ? OR expires_at < now() - interval '1 day'", router);
    }

    public List<Holder> holders() {
        return home.list("""
                SELECT name, ring_version, round(extract(epoch FROM expires_at - now()), 1)
                FROM ringshard.lease WHERE expires_at >= now() ORDER BY name, router
                """, (row, n) -> new Holder(row.getString(1), row.getLong(2), row.getDouble(3)));
    }

    /** Returns the routers that hold a lease and do not honour the announcement yet. */
    public List<String> notHonouring(long announcement) {
        // now() is earlier than the snapshot, so a renewal that this misses was committed after the lease ran out.
        return home.strings(
                "SELECT name FROM ringshard.lease WHERE honours < ? AND expires_at >= now() ORDER BY name",
                announcement);
    }
}
