package dev.ringshard.router;

import io.micrometer.observation.Observation;

/** The trace that a call is part of. It may be used on other threads than the caller's. */
public interface Trace {

    Trace NONE = shard -> Observation.NOOP;

    /** Starts the observation of a statement on one shard. */
    Observation start(String shard);
}
