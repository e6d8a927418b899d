/** What the benchmarks share. */
@NullMarked
package dev.ringshard.benchmarks.support;

import org.jspecify.annotations.NullMarked;
