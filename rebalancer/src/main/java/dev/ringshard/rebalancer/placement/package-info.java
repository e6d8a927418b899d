/** The placements besides the default one, and the choice between them. No database is involved. */
@NullMarked
package dev.ringshard.rebalancer.placement;

import org.jspecify.annotations.NullMarked;
