/** Runs the same work on hand-routed HikariCP, ShardingSphere-JDBC and Ringshard, in turns. */
@NullMarked
package dev.ringshard.benchmarks.race;

import org.jspecify.annotations.NullMarked;
