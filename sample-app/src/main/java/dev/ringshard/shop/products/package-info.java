/** Products. They are not sharded, so their statements need no key and run on home. */
@NullMarked
package dev.ringshard.shop.products;

import org.jspecify.annotations.NullMarked;
