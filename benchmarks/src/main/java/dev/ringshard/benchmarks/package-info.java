/** The benchmarks' entry point. docs/performance.md has their method and results. */
@NullMarked
package dev.ringshard.benchmarks;

import org.jspecify.annotations.NullMarked;
