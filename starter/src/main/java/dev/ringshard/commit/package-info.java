/** Transactions on several shards: two-phase commit, what a crash leaves in doubt, and deadlocks between shards. */
@NullMarked
package dev.ringshard.commit;

import org.jspecify.annotations.NullMarked;
