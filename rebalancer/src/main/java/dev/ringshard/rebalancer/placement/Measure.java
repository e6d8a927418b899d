package dev.ringshard.rebalancer.placement;

import dev.ringshard.SetupException;
import java.util.Arrays;
import java.util.Locale;

/** What counts as load. */
public enum Measure {
    /** The size of the rows, without indexes. */
    BYTES,
    /** The statements that routers have lately run under a key. */
    TRAFFIC;

    public static Measure named(String name) {
        return Arrays.stream(values())
                .filter(measure -> measure.toString().equalsIgnoreCase(name.strip()))
                .findFirst()
                .orElseThrow(() -> new SetupException("by is neither bytes nor traffic.", "Give one of the two."));
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
