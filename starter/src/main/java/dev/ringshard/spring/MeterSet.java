package dev.ringshard.spring;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** The meters of things that come and go, such as shards. */
final class MeterSet<T> {

    private final MeterRegistry registry;
    private final Function<T, List<Meter>> register;
    private final Map<T, List<Meter>> meters = new HashMap<>();

    MeterSet(MeterRegistry registry, Function<T, List<Meter>> register) {
        this.registry = registry;
        this.register = register;
    }

    synchronized void follow(Collection<T> present) {
        for (T thing : List.copyOf(meters.keySet())) {
            if (!present.contains(thing)) {
                requireNonNull(meters.remove(thing)).forEach(registry::remove);
            }
        }
        present.forEach(thing -> meters.computeIfAbsent(thing, register));
    }
}
