/** What each shard knows of itself: its identity, its ranges, its gate and its leader. */
@NullMarked
package dev.ringshard.ownership;

import org.jspecify.annotations.NullMarked;
