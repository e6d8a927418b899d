package dev.ringshard.rebalancer.plan;

import dev.ringshard.jdbc.Session;
import dev.ringshard.ring.Ring;
import java.util.List;

/** The pinned keys in the catalog. A pin is in force once the ring gives its token to its shard. */
public final class Pins {

    public record Pin(int token, String key, String shard) {

        public boolean isInForceOn(Ring ring) {
            return ring.ownerOf(token).equals(shard);
        }

        @Override
        public String toString() {
            return "a pin to shard " + shard;
        }
    }

    private final Session home;

    public Pins(Session home) {
        this.home = home;
    }

    public List<Pin> all() {
        return home.list(
                "SELECT token, key, shard FROM ringshard.pin ORDER BY shard, key",
                (row, n) -> new Pin(row.getInt(1), row.getString(2), row.getString(3)));
    }

    public void add(Pin pin) {
        home.update(
                "INSERT INTO ringshard.pin VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                pin.token(),
                pin.shard(),
                pin.key());
    }

    /** Returns whether the token was pinned. */
    public boolean release(int token) {
        return home.update("DELETE FROM ringshard.pin WHERE token = ?", token) > 0;
    }

    /** At a job's end, forgets the pin that it did not reach, or else the one that it replaced. */
    public void forgetThoseNotInForce() {
        home.update("""
                DELETE FROM ringshard.pin WHERE NOT EXISTS (
                    SELECT FROM ringshard.ring JOIN ringshard.cluster ON version = ring_version
                    WHERE ring.shard = pin.shard AND pin.token <@ ranges)
                """);
    }
}
