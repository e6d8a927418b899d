/** Ringshard's own connections to the shards, apart from the application's pools. */
@NullMarked
package dev.ringshard.jdbc;

import org.jspecify.annotations.NullMarked;
