/** Statements through the starter, beside hand-routed HikariCP and ShardingSphere-JDBC. */
@NullMarked
package dev.ringshard.benchmarks.statements;

import org.jspecify.annotations.NullMarked;
