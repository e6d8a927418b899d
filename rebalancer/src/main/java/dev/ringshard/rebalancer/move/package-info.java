/** The steps of a move, a class each. */
@NullMarked
package dev.ringshard.rebalancer.move;

import org.jspecify.annotations.NullMarked;
