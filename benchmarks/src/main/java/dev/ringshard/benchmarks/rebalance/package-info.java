/** A fourth shard is added, beside a plain offline copy of the same rows. */
@NullMarked
package dev.ringshard.benchmarks.rebalance;

import org.jspecify.annotations.NullMarked;
