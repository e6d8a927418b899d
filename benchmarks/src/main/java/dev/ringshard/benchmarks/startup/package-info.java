/** The time from launching an application until its first keyed query has answered. */
@NullMarked
package dev.ringshard.benchmarks.startup;

import org.jspecify.annotations.NullMarked;
