package dev.ringshard.router;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * A uniform sample of the keys that statements ran under. It takes every statement until it is full, and then halves
 * both what it holds and its rate. So its memory is fixed, and so is, nearly, the work that it does in a window.
 */
public final class TrafficSampler {

    static final int CAPACITY = 4096;

    /** Each of the keys stands for {@code weight} statements. */
    record Window(List<Key.Token> keys, int weight) {}

    private final Key.@Nullable Token[] kept = new Key.Token[CAPACITY];
    private int size;

    /** A statement is sampled if its random number has none of these bits. */
    private volatile int mask;

    /** A statement that is not sampled costs a random number, and writes to nothing that is shared. */
    public void count(Key.Token key) {
        int draw = ThreadLocalRandom.current().nextInt();
        if ((draw & mask) == 0 && key.given() != null) {
            keep(key, draw);
        }
    }

    private synchronized void keep(Key.Token key, int draw) {
        while (size == CAPACITY) {
            halve();
        }
        if ((draw & mask) == 0) {
            kept[size++] = key;
        }
    }

    /** By chance, since dropping every other one would lose one of two keys that take turns. */
    private void halve() {
        size = 0;
        for (Key.Token key : kept) {
            if (ThreadLocalRandom.current().nextBoolean()) {
                kept[size++] = key;
            }
        }
        mask = mask << 1 | 1;
    }

    /** Ends a window. The next starts at the rate that would have filled the sample in this one. */
    synchronized Window drain() {
        Window window = new Window(List.of(Arrays.copyOf(kept, size)), mask + 1);
        mask = Integer.highestOneBit((int) Math.max(1, (long) size * window.weight() / CAPACITY)) - 1;
        size = 0;
        Arrays.fill(kept, null);
        return window;
    }
}
