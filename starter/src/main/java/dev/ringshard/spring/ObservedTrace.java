package dev.ringshard.spring;

import dev.ringshard.router.Trace;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;

/** Observes each statement as a child of what its caller was observing. It names the shard, and no key or SQL. */
record ObservedTrace(ObservationRegistry registry, Observation parent) implements Trace {

    static final String NAME = "ringshard.statement";

    /** A statement outside any observation begins no trace of its own. */
    static Trace current(ObservationRegistry registry) {
        Observation parent = registry.getCurrentObservation();
        return parent == null || parent.isNoop() ? Trace.NONE : new ObservedTrace(registry, parent);
    }

    @Override
    public Observation start(String shard) {
        return Observation.createNotStarted(NAME, registry)
                .parentObservation(parent)
                .contextualName("shard " + shard)
                .lowCardinalityKeyValue("ringshard.shard", shard)
                .start();
    }
}
