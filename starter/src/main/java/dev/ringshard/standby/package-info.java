/** A shard's streaming standbys: their list, how far each has got, and which one serves a key. */
@NullMarked
package dev.ringshard.standby;

import org.jspecify.annotations.NullMarked;
