package dev.ringshard.rebalancer.placement;

import dev.ringshard.ring.KeyFamily;

/** The hash functions of the placements. If a result changed, the next rebalance would move most rows. */
final class Hashes {

    private static final long GOLDEN_GAMMA = 0x9e3779b97f4a7c15L;

    private Hashes() {}

    static long of(String shard) {
        return of((long) KeyFamily.TEXT.token(shard) << 32, KeyFamily.TEXT.token(shard + "#"));
    }

    /** Returns the {@code n}th of the independent hashes that a seed stands for. */
    static long of(long seed, long n) {
        return mix(mix(seed + GOLDEN_GAMMA) + (n + 1) * GOLDEN_GAMMA);
    }

    /** Turns a hash into a number from 0 up to, and without, {@code bound}. */
    static int below(int bound, long hash) {
        return (int) Long.remainderUnsigned(hash, bound);
    }

    /** SplitMix64's finalizer. The JDK has it too, but does not promise to keep it. */
    private static long mix(long value) {
        long z = (value ^ (value >>> 30)) * 0xbf58476d1ce4e5b9L;
        z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
        return z ^ (z >>> 31);
    }
}
