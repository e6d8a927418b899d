package dev.ringshard.ring;

/** The tokens from {@code from} to {@code to}, both included. A range never wraps. */
public record Range(int from, int to) {

    /** The number of tokens on the ring. */
    public static final long RING_SIZE = 1L << 32;

    public static final Range ALL = new Range(Integer.MIN_VALUE, Integer.MAX_VALUE);

    public Range {
        if (from > to) {
            throw new IllegalArgumentException("A range cannot run from " + from + " down to " + to);
        }
    }

    public long size() {
        return (long) to - from + 1;
    }
}
