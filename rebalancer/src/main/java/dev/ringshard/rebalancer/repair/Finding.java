package dev.ringshard.rebalancer.repair;

import com.fasterxml.jackson.annotation.JsonInclude;
import org.jspecify.annotations.Nullable;

/** One thing that an audit found wrong. It never quotes a row. */
@JsonInclude(JsonInclude.Include.ALWAYS)
public record Finding(Kind kind, String shard, @Nullable String table, String problem, String cure) {

    public enum Kind {
        CATALOG,
        RESTORE,
        UNREACHABLE,
        OWNERSHIP,
        GUARD,
        SCHEMA,
        ROWS,
        REFERENCE,
        SEQUENCE
    }
}
