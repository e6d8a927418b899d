/** The audit, and rebuilding the catalog from the shards. */
@NullMarked
package dev.ringshard.rebalancer.repair;

import org.jspecify.annotations.NullMarked;
