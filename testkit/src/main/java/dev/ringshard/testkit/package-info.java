/** Real PostgreSQL servers for tests. Start with {@link dev.ringshard.testkit.PostgresCluster}. */
@NullMarked
package dev.ringshard.testkit;

import org.jspecify.annotations.NullMarked;
