package dev.ringshard.benchmarks.statements;

/** How Ringshard learns the shard key. */
enum Way {
    /** From {@link dev.ringshard.Shards}. */
    KEY,
    /** From the statement's parameters. */
    SQL,
    /** From literals, in SQL that never repeats. The hand-routed side sends such SQL too. */
    LITERALS
}
