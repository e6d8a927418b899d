/** How the placements compare, and what a ring of many ranges costs. */
@NullMarked
package dev.ringshard.benchmarks.placement;

import org.jspecify.annotations.NullMarked;
