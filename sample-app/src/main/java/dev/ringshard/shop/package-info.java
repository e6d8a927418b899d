/** A small shop, sharded by customer. */
@NullMarked
package dev.ringshard.shop;

import org.jspecify.annotations.NullMarked;
