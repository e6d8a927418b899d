package dev.ringshard.rebalancer.move;

import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Term;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a throttled job ahead of autovacuum, which knows no throttle and leaves its pages for the kernel to write in
 * one burst. A table is vacuumed and analyzed at the job's pace before the job's changes would call autovacuum to it.
 */
public final class Upkeep {

    private static final Logger log = LoggerFactory.getLogger(Upkeep.class);

    /** At PostgreSQL's default settings, autovacuum analyzes a table once a tenth of its rows have changed. */
    private static final double CHANGED_SHARE = 0.075;

    /** Autovacuum is done with fewer rows too soon to be felt. */
    private static final long FEWEST_ROWS = 10_000;

    private record Place(String shard, String table) {}

    /** The most rows that a table was seen to have, so that one that empties is not vacuumed ever more often. */
    private final Map<Place, Long> sizes = new ConcurrentHashMap<>();

    private final Map<Place, Long> changes = new ConcurrentHashMap<>();
    private final Term term;
    private final Pace pace;

    public Upkeep(Term term, Pace pace) {
        this.term = term;
        this.pace = pace;
    }

    /** Takes the number of rows that a commit stored or deleted in each table or partition, by its name in SQL. */
    public void changed(String shard, Map<String, Long> rows) {
        rows.forEach((table, more) -> {
            Place place = new Place(shard, table);
            long changed = changes.merge(place, more, Long::sum);
            if (pace.isThrottled() && changed >= FEWEST_ROWS) {
                vacuumIfDue(place, changed);
            }
        });
    }

    /** The job can do without it, so a table that was dropped or cannot be analyzed does not stop the job. */
    private void vacuumIfDue(Place place, long changed) {
        try {
            if (changed >= CHANGED_SHARE * sizes.computeIfAbsent(place, this::size)) {
                changes.remove(place);
                Vacuum.withStatistics(term, pace, place.shard(), place.table());
                sizes.merge(place, size(place), Math::max);
            }
        } catch (ShardException e) {
            if (e.isTransient() && !e.isLockTimeout()) {
                throw e;
            }
            changes.remove(place);
            // The server's message may quote a row's value.
            log.warn(
                    "Table {} on shard {} is left to autovacuum, since VACUUM (ANALYZE) failed with SQLSTATE {}",
                    place.table(),
                    place.shard(),
                    e.sqlState());
        }
    }

    private long size(Place place) {
        return term.with(
                place.shard(),
                shard -> shard.number("SELECT reltuples::bigint FROM pg_class WHERE oid = ?::regclass", place.table()));
    }
}
