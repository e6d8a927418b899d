package dev.ringshard.routing;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.commit.Capacity;
import dev.ringshard.jdbc.Connector;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Decides how the large objects that a transaction has created on home commit with its rows on another shard. Home can
 * commit first, without two-phase commit, because a failure in between leaves only objects that no row refers to.
 */
final class LargeObjectCommit {
    private @Nullable Link creator;

    /** Home has locks or notifications, which must not be released before the rows commit. */
    private boolean homeHasTies;

    /** Some of those are not under a key, and so are on home wherever the keys are. */
    private boolean homeHasKeylessTies;

    void recordCreation(Link home) {
        creator = home;
    }

    /** Records that a statement on {@code link} takes locks or sends notifications. */
    void recordTies(Link link, boolean underKey) {
        if (link.shard.equals(Connector.HOME)) {
            homeHasTies = true;
            homeHasKeylessTies |= !underKey;
        }
    }

    /** Returns home's link if the transaction has created an object. */
    @Nullable
    Link getCreator() {
        return creator;
    }

    /**
     * Returns whether home can commit before {@code writer}, which has written under a key. Otherwise they must commit
     * atomically, and this refuses if the shards cannot.
     */
    boolean canCommitFirst(Link writer, ClusterState cluster) throws SQLException {
        boolean separate = !writer.equals(creator);
        if (homeHasKeylessTies || (homeHasTies && separate)) {
            Capacity.require(
                    cluster, "a new large object and a sharded table while it has locks or notifications on home");
            return false;
        }
        return separate;
    }

    void reset() {
        creator = null;
        homeHasTies = false;
        homeHasKeylessTies = false;
    }
}
