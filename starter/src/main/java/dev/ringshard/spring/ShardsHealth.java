package dev.ringshard.spring;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import dev.ringshard.cluster.Probe;
import dev.ringshard.schema.BlockUsage;
import dev.ringshard.schema.SequenceBlock;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;

/**
 * Shows each shard. While some are down the whole is DEGRADED, which Spring Boot does not count as down: every instance
 * sees the same shards, and the others' keys can still be served. So it is while a shard has exhausted a sequence's block.
 */
final class ShardsHealth implements HealthIndicator {

    static final Status DEGRADED = new Status("DEGRADED");

    private final Survey survey;
    private final Inquiry<Survey.Findings> inquiry;
    private final Supplier<List<BlockUsage>> blockUsages;

    ShardsHealth(Survey survey, Supplier<List<BlockUsage>> blockUsages) {
        this.blockUsages = blockUsages;
        this.survey = survey;
        this.inquiry = new Inquiry<>(survey::take);
    }

    @Override
    public Health health() {
        return inquiry.ask()
                .or(survey::latest)
                .map(this::of)
                .orElseGet(() -> Health.unknown().build());
    }

    private Health of(Survey.Findings findings) {
        if (findings.cluster() == null) {
            return Health.down()
                    .withDetail("error", "The catalog on home cannot be read.")
                    .build();
        }
        Map<String, Probe.Result<Integer>> results = findings.inDoubt();
        Map<String, Object> details = new LinkedHashMap<>();
        results.forEach((shard, result) -> details.put(
                shard,
                result.error() == null ? Map.of("status", "UP") : Map.of("status", "DOWN", "error", result.error())));
        Map<String, List<String>> exhausted = blockUsages.get().stream()
                .filter(usage -> usage.getUsedFraction() == 1)
                .map(BlockUsage::block)
                .collect(
                        groupingBy(block -> requireNonNull(block.shard()), mapping(SequenceBlock::sequence, toList())));
        exhausted.forEach((shard, sequences) -> details.replace(
                shard, Map.of("status", "UP"), Map.of("status", DEGRADED.getCode(), "exhaustedSequences", sequences)));
        long up = results.values().stream()
                .filter(result -> result.error() == null)
                .count();
        return Health.status(up == results.size() && exhausted.isEmpty() ? Status.UP : up == 0 ? Status.DOWN : DEGRADED)
                .withDetails(details)
                .build();
    }
}
