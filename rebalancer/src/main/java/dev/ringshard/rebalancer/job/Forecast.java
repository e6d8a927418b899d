package dev.ringshard.rebalancer.job;

import dev.ringshard.rebalancer.move.Progress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Estimates a job's time left from its average speed under the current throttle. Pauses and waits do not count. Some
 * steps report nothing until they end, so the estimate counts down meanwhile, and is withdrawn if it runs out.
 */
final class Forecast {

    private static final double NANOS_PER_SECOND = 1e9;
    private static final double SECONDS_BEFORE_AN_ESTIMATE = 1;

    private @Nullable Double throttle;
    private double lastPercent;
    private long lastNanos;

    /** Where the measurement began: at a step of the percentage, since an attempt may begin anywhere. */
    private @Nullable Double firstPercent;

    private double secondsWorked;
    private double secondsAtLastStep;

    /** Takes each report in turn. */
    @Nullable
    Long secondsLeft(long nanos, Jobs.Orders orders, Progress.Report report) {
        boolean works = !orders.paused() && !orders.cancelling() && report.waitingFor() == null;
        if (!Objects.equals(throttle, orders.megabytesPerSecond())) {
            throttle = orders.megabytesPerSecond();
            firstPercent = null;
        } else if (lastPercent <= Progress.HANDED_OVER_PERCENT && report.percent() > Progress.HANDED_OVER_PERCENT) {
            // The speed of the copy says little about that of the clean-up.
            firstPercent = report.percent();
            secondsWorked = 0;
        } else if (firstPercent == null && report.percent() > lastPercent) {
            firstPercent = report.percent();
            secondsWorked = 0;
        } else if (works) {
            secondsWorked += (nanos - lastNanos) / NANOS_PER_SECOND;
        }
        if (report.percent() > lastPercent) {
            secondsAtLastStep = secondsWorked;
        }
        lastNanos = nanos;
        lastPercent = report.percent();
        if (!works
                || firstPercent == null
                || lastPercent <= firstPercent
                || secondsAtLastStep < SECONDS_BEFORE_AN_ESTIMATE) {
            return null;
        }
        double left = secondsAtLastStep * (100 - firstPercent) / (lastPercent - firstPercent) - secondsWorked;
        return left > 0 ? (long) Math.ceil(left) : null;
    }
}
