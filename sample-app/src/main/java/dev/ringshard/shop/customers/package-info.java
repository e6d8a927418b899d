/** Customers, whose id is the shard key. */
@NullMarked
package dev.ringshard.shop.customers;

import org.jspecify.annotations.NullMarked;
