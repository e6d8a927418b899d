package dev.ringshard.standby;

/**
 * A mark that {@code ringshard.beat()} has put in a primary's WAL. A standby that shows it has every commit from before
 * it. WAL positions would not do: they mean nothing across timelines, and stand still alike on an idle primary and on a
 * standby that is cut off from it.
 *
 * @param value milliseconds on the primary's clock, followed by bits that stand for that run of that server
 */
record Beat(long value) {

    private static final int SERVER_BITS = 20;

    long millis() {
        return value >> SERVER_BITS;
    }

    /** Returns whether the same server made this, and no sooner than the other. */
    boolean covers(Beat other) {
        return Long.numberOfTrailingZeros(value ^ other.value) >= SERVER_BITS && value >= other.value;
    }
}
