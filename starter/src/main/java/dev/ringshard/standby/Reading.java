package dev.ringshard.standby;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.ring.Ranges;

/**
 * What a standby was last seen to have. It only gains from there, and what keeps it from losing a range under a read is
 * the reader's lease, since a standby cannot replay a hand-over that its primary has yet to make.
 *
 * @param pool the name of the pool whose connections this is true of
 * @param freshUntil the {@link System#nanoTime} at which it will lag past the limit
 * @param revision it has all that was done on the shard before the catalog had this revision
 * @param ringVersion {@code missing} was worked out after this ring was published
 * @param missing the shard's ranges whose latest arrival it has not replayed, be it their first or a return
 */
public record Reading(String pool, long freshUntil, long revision, long ringVersion, Ranges missing) {

    boolean isFresh() {
        return System.nanoTime() - freshUntil < 0;
    }

    /** Returns whether it has a token that the cluster's ring gives to its shard. */
    public boolean has(int token, ClusterState cluster) {
        return ringVersion >= cluster.ring().version() && !missing.contains(token);
    }

    /** Returns whether it has all of its shard's rows and no copy of another's, in a state that says so of the primary. */
    public boolean hasExactly(ClusterState cluster) {
        return revision >= cluster.revision();
    }
}
