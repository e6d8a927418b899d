package dev.ringshard.rebalancer.move;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Term;
import java.util.List;

/** Vacuums a shard's sharded tables at the job's pace. */
public final class Vacuum {

    /** Truncating a table would lock traffic out of it. */
    private static final String VACUUM = "VACUUM (SKIP_LOCKED %s, ANALYZE %s, TRUNCATE false, PARALLEL 0) %s";

    private Vacuum() {}

    public static void run(Term term, Pace pace, String name) {
        vacuum(
                term,
                pace,
                name,
                term.cluster().tables().stream().map(ShardedTable::sql).toList(),
                false);
        term.use(name, shard -> shard.execute("VACUUM (SKIP_LOCKED) ringshard.change"));
    }

    /** Vacuums and analyzes one table or partition, given by its name in SQL. */
    static void withStatistics(Term term, Pace pace, String name, String table) {
        vacuum(term, pace, name, List.of(table), true);
    }

    /** Gathers the tables' statistics. */
    static void analyze(Term term, Pace pace, String name) {
        term.use(name, shard -> {
            PacedCommand paced = new PacedCommand(term, pace, shard);
            for (ShardedTable table : term.cluster().tables()) {
                String analyze = "ANALYZE " + table.sql();
                if (!paced.run(analyze)) {
                    // The statistics cannot be left out. It reads only a sample, so at full speed its lock is brief.
                    shard.execute(Pace.UNPACED);
                    shard.execute(analyze);
                }
            }
            shard.execute(Pace.UNPACED);
        });
    }

    /**
     * Autovacuum may be at a table already, and misses the copies deleted after it began. It gives way to a lock that
     * has waited for {@code deadlock_timeout}, and that wait blocks no traffic. A table that stays locked, or that
     * another session needs to lock meanwhile, is left to autovacuum.
     */
    private static void vacuum(Term term, Pace pace, String name, List<String> tables, boolean analyze) {
        pace.checkpoint();
        term.use(name, shard -> {
            shard.execute(
                    "SELECT set_config('lock_timeout', (setting::int + 2000)::text, false) FROM pg_settings WHERE name = 'deadlock_timeout'");
            PacedCommand paced = new PacedCommand(term, pace, shard);
            for (String table : tables) {
                try {
                    paced.run(VACUUM.formatted(false, analyze, table));
                } catch (ShardException e) {
                    if (!e.isLockTimeout()) {
                        throw e;
                    }
                    paced.run(VACUUM.formatted(true, analyze, table));
                }
            }
            shard.execute("SET lock_timeout = 0; " + Pace.UNPACED);
        });
    }
}
