/** From a key to its shard, in JMH. */
@NullMarked
package dev.ringshard.benchmarks.lookup;

import org.jspecify.annotations.NullMarked;
