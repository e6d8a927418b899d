/** Tokens, ranges, the ring and its placements, in plain Java. */
@NullMarked
package dev.ringshard.ring;

import org.jspecify.annotations.NullMarked;
