package dev.ringshard.spring;

import static java.util.Objects.requireNonNull;

import dev.ringshard.cluster.SequenceMonitor;
import dev.ringshard.spring.PolledGauges.Series;
import java.util.HashMap;
import java.util.Map;

/** The gauges of the sequences that are split into blocks. */
final class SequenceMeters {

    private static final Series BLOCK_USED = new Series(
            "ringshard.sequence.block.used", null, "The used fraction of the shard's block. At 1, nextval fails");
    private static final Series ALLOCATED = new Series(
            "ringshard.sequence.allocated",
            null,
            "The fraction of the sequence's possible values that blocks have taken");

    private SequenceMeters() {}

    static Map<Series, Number> readValues(SequenceMonitor monitor) {
        Map<Series, Number> values = new HashMap<>();
        monitor.getUsages()
                .forEach(usage -> values.put(
                        BLOCK_USED
                                .tagged("shard", requireNonNull(usage.block().shard()))
                                .tagged("sequence", usage.block().sequence()),
                        usage.getUsedFraction()));
        monitor.getAllocatedFractions()
                .forEach((sequence, fraction) -> values.put(ALLOCATED.tagged("sequence", sequence), fraction));
        return values;
    }
}
