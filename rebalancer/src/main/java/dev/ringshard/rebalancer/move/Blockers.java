package dev.ringshard.rebalancer.move;

import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.Term;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Names the transaction behind which any of a term's statements queues for a lock, such as a pg_dump of a target whose
 * primary keys are being put back. The statement's own thread cannot, since it is waiting.
 */
public final class Blockers implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(Blockers.class);

    /** All of a term's sessions, and no others, have one application name. */
    private static final String BLOCKER = """
            WITH own AS (SELECT pid FROM pg_stat_activity
                         WHERE datname = current_database() AND application_name = current_setting('application_name'))
            SELECT blocker FROM pg_locks JOIN own USING (pid), unnest(pg_blocking_pids(pid)) blocker
            WHERE waitstart < now() - interval '500 ms' AND blocker NOT IN (TABLE own) ORDER BY blocker LIMIT 1
            """;

    private final Term term;
    private final Progress progress;
    private final ScheduledExecutorService watcher =
            Executors.newScheduledThreadPool(1, Threads.named("ringshard-blockers")::createThread);

    public Blockers(Term term, Progress progress) {
        this.term = term;
        this.progress = progress;
        Future<?> _ = watcher.scheduleWithFixedDelay(
                () -> term.shardsVisited().forEach(this::report), 1, 1, TimeUnit.SECONDS);
    }

    private void report(String shard) {
        Object who = Map.entry(Blockers.class, shard);
        try {
            term.use(shard, session -> progress.waiting(who, blockerOn(session)));
        } catch (RuntimeException e) {
            progress.waiting(who, null);
            log.debug("Cannot look for blockers on shard {}", shard, e); // The job's own statements report it.
        }
    }

    private static @Nullable String blockerOn(Session shard) {
        return shard.first(BLOCKER, (row, n) -> row.getInt(1))
                .map(pid -> LockHolders.describe(shard, pid))
                .orElse(null);
    }

    @Override
    public void close() {
        watcher.shutdown();
    }
}
