package dev.ringshard.rebalancer.move;

import dev.ringshard.jdbc.Pause;
import dev.ringshard.ownership.Term;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The operator's pause and throttle, as all the moves of a job obey them together. */
public final class Pace {

    /** Undoes {@link #vacuumSettings}. */
    static final String UNPACED = "RESET vacuum_cost_limit; RESET vacuum_cost_delay; RESET backend_flush_after";

    private static final Duration NAP = Duration.ofMillis(10);
    private static final double BYTES_PER_MEGABYTE = 1e6;
    private static final Duration LONGEST_REST = Duration.ofSeconds(1);

    /** A vacuum does about so much in a second without delays, counted in PostgreSQL's units of cost. */
    private static final double VACUUM_COST_PER_SECOND_OF_WORK = 200_000;

    private static final double VACUUM_DELAYS_PER_SECOND = 50;
    /** The largest values that PostgreSQL allows. */
    private static final double LONGEST_VACUUM_DELAY_MILLIS = 100;

    private static final double HIGHEST_VACUUM_COST_LIMIT = 10_000;

    /** A second of deleting or vacuuming loads a server about as much as copying this into indexed tables. */
    private static final double BYTES_PER_SECOND_OF_WORK = 20 * BYTES_PER_MEGABYTE;

    private final Term term;
    private volatile boolean paused;
    private volatile double bytesPerSecond = Double.POSITIVE_INFINITY;
    private volatile int workers = 1;

    /** Bytes that were sent ahead of the throttle. It is paid off at the current rate, so a change works at once. */
    private double debt;

    private long paidUntil = System.nanoTime();

    public Pace(Term term) {
        this.term = term;
    }

    public void set(boolean paused, @Nullable Double megabytesPerSecond) {
        this.paused = paused;
        this.bytesPerSecond =
                megabytesPerSecond == null ? Double.POSITIVE_INFINITY : megabytesPerSecond * BYTES_PER_MEGABYTE;
    }

    /** Says how many delete or vacuum at once, each at its part of the throttle. */
    public void shareAmong(int workers) {
        this.workers = Math.max(1, workers);
    }

    double bytesPerSecond() {
        return bytesPerSecond;
    }

    public boolean isPaused() {
        return paused;
    }

    public boolean isThrottled() {
        return Double.isFinite(bytesPerSecond);
    }

    /**
     * Returns a setting for work that writes much. Under a throttle its pages go to disk as they are written: left to
     * the kernel, they would go in one burst, and every commit on that disk would wait behind it.
     */
    public String writeback() {
        return "backend_flush_after = " + (isThrottled() ? "'256kB'" : "DEFAULT");
    }

    /** Waits while the job is paused, and throws once the term has ended. */
    public void checkpoint() {
        term.requireOpen();
        while (paused) {
            nap();
        }
    }

    /** Waits a moment, and throws once the term has ended. */
    public void nap() {
        Pause.sleep(NAP);
        term.requireOpen();
    }

    /** Waits until the throttle allows bytes that have just been sent. */
    void sent(int bytes) {
        checkpoint();
        for (double owed = charge(bytes); owed > 0; owed = charge(0)) {
            Pause.sleep(Duration.ofNanos((long) Math.min((double) NAP.toNanos(), owed / bytesPerSecond * 1e9)));
            checkpoint();
        }
    }

    /** Rests after work that sends no bytes, for longer the lower the throttle is. */
    public void worked(long nanos) {
        checkpoint();
        if (isThrottled()) {
            Pause.sleep(Duration.ofNanos((long) Math.min(nanos * restPerWork(), (double) LONGEST_REST.toNanos())));
        }
    }

    /** Returns the SQL that paces a session's vacuums. It sets the limit too, since a server's own would change the pace. */
    String vacuumSettings() {
        double costPerSecond = VACUUM_COST_PER_SECOND_OF_WORK / restPerWork();
        if (!Double.isFinite(costPerSecond)) {
            return UNPACED;
        }
        long limit = (long) Math.min(Math.ceil(costPerSecond / VACUUM_DELAYS_PER_SECOND), HIGHEST_VACUUM_COST_LIMIT);
        return "SET vacuum_cost_limit = %s; SET vacuum_cost_delay = %s; SET %s"
                .formatted(limit, Math.min(1000 * limit / costPerSecond, LONGEST_VACUUM_DELAY_MILLIS), writeback());
    }

    private double restPerWork() {
        return workers * BYTES_PER_SECOND_OF_WORK / bytesPerSecond;
    }

    private synchronized double charge(int bytes) {
        long now = System.nanoTime();
        double rate = bytesPerSecond;
        // A little credit makes up for the time that sending itself took.
        debt = Double.isFinite(rate) ? Math.max(-rate / 100, debt - (now - paidUntil) / 1e9 * rate) + bytes : 0;
        paidUntil = now;
        return debt;
    }
}
