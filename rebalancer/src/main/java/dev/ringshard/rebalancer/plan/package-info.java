/** What a rebalance would move, how much that is, and what stands in its way. */
@NullMarked
package dev.ringshard.rebalancer.plan;

import org.jspecify.annotations.NullMarked;
