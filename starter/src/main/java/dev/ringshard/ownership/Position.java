package dev.ringshard.ownership;

import java.time.Instant;

/**
 * A committed point in the history of one shard's database.
 *
 * @param run identifies the database in one run of its server
 * @param millis the time on the server's clock, which never decreases within a history
 */
public record Position(String run, long millis) {
    public Instant toInstant() {
        return Instant.ofEpochMilli(millis);
    }
}
