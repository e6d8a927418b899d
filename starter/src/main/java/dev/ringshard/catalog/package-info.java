/** The cluster's state on home: shards, tables, ring versions, moves and leases. */
@NullMarked
package dev.ringshard.catalog;

import org.jspecify.annotations.NullMarked;
