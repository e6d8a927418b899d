/** Orders and their items, on their customer's shard. */
@NullMarked
package dev.ringshard.shop.orders;

import org.jspecify.annotations.NullMarked;
