package dev.ringshard.rebalancer.placement;

import dev.ringshard.SetupException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** The placements that an operator can name. */
public enum Algorithm {
    BALANCED,
    HASHED,
    RENDEZVOUS,
    JUMP,
    MAGLEV,
    ANCHOR,
    MULTI_PROBE,
    SLOTS,
    BOUNDED_LOAD;

    public static Algorithm named(String name) {
        return Arrays.stream(values())
                .filter(algorithm -> algorithm.toString().equalsIgnoreCase(name.strip()))
                .findFirst()
                .orElseThrow(() -> new SetupException(
                        "The placement is unknown.", "Give one of " + List.of(values()) + ", or leave it out."));
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
