package dev.ringshard.catalog;

import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Session;
import java.time.Duration;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets one process at a time migrate or set up shards, and keeps rebalancers from taking the lead meanwhile. It is an
 * advisory lock on home, so it needs no table and ends with its session.
 */
public final class SchemaLock {

    /** SQL that is true, and keeps the lock from being taken until the transaction ends, if no one holds it. */
    public static final String IS_FREE = "pg_try_advisory_xact_lock_shared(1380537172, 2)";

    private static final Logger log = LoggerFactory.getLogger(SchemaLock.class);

    private SchemaLock() {}

    /** Takes the lock until the session closes, if it is free. */
    public static boolean tryTake(Session home) {
        return home.isTrue("SELECT pg_try_advisory_lock(1380537172, 2)");
    }

    /** Throws if the session that took the lock has been lost, and the lock with it. */
    public static void requireHeld(Session home) {
        home.execute("SELECT");
    }

    /** Returns the process on home that holds the lock, if one does. */
    public static Optional<Integer> holder(Session home) {
        return home.first("""
                SELECT pid FROM pg_locks
                WHERE (locktype, classid, objid, mode, granted) = ('advisory', 1380537172, 2, 'ExclusiveLock', true)
                  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                """, (row, n) -> row.getInt(1));
    }

    /** Waits for the lock. It polls, since a blocked statement would deadlock a CREATE INDEX CONCURRENTLY. */
    public static void take(Session home) {
        for (int tries = 1; !tryTake(home); tries++) {
            if (tries % 100 == 0) {
                log.info("Waiting for another instance to finish migrating the shards");
            }
            Pause.sleep(Duration.ofMillis(100));
        }
    }
}
