package dev.ringshard.routing;

import com.sun.management.OperatingSystemMXBean;
import dev.ringshard.jdbc.SqlFunction;
import java.lang.management.ManagementFactory;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Decides whether a read's shards are worth other threads. Handing over to one costs about as much CPU as a short query.
 * While more reads are under way than there are cores, and those are all busy, that only slows them all. So
 * then a short one takes its shards in turn.
 */
final class Crowd {
    /** How long a read may be expected to take in turn. */
    private static final long SHORT_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

    private static final long SAMPLE_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final double BUSY = 0.85;

    private static final int CORES = Runtime.getRuntime().availableProcessors();
    private static final AtomicInteger UNDER_WAY = new AtomicInteger();

    private static volatile long sampledAt = System.nanoTime();
    private static volatile boolean busy;

    private Crowd() {}

    /** {@code latestNanos} is how long a shard last took for this SQL. Once one is slow, the rest are asked at once. */
    static void read(Crew crew, List<PreparedStatement> statements, AtomicLong latestNanos) throws SQLException {
        SqlFunction<PreparedStatement, Boolean> timed = statement -> {
            long started = System.nanoTime();
            boolean result = crew.execute(statement, PreparedStatement::execute);
            latestNanos.lazySet(System.nanoTime() - started);
            return result;
        };
        boolean crowded = UNDER_WAY.incrementAndGet() > CORES;
        try {
            boolean inTurn = crowded && coresAreBusy();
            int done = 0;
            while (inTurn && done < statements.size() && latestNanos.get() < SHORT_NANOS / statements.size()) {
                timed.apply(statements.get(done++));
            }
            crew.atOnce(statements.subList(done, statements.size()), timed);
        } finally {
            UNDER_WAY.decrementAndGet();
        }
    }

    private static boolean coresAreBusy() {
        long now = System.nanoTime();
        if (now - sampledAt > SAMPLE_NANOS) {
            sampledAt = now;
            busy = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class)
                            .getCpuLoad()
                    > BUSY;
        }
        return busy;
    }
}
