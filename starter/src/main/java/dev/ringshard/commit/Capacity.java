package dev.ringshard.commit;

import dev.ringshard.SetupException;
import dev.ringshard.StatementRefusedException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Session;
import org.jspecify.annotations.Nullable;

/** Whether the servers allow prepared transactions. The catalog keeps the answer, so that all routers refuse alike. */
public final class Capacity {

    static final String SETTING = "max_prepared_transactions";
    static final String CURE = "Set " + SETTING + " on its server to at least max_connections, and restart it.";

    private Capacity() {}

    /** Refuses unless every shard can prepare. {@code what} completes the sentence "One transaction cannot write ...". */
    public static void require(ClusterState cluster, String what) throws StatementRefusedException {
        Shard unable = firstUnable(cluster);
        if (unable != null) {
            throw new StatementRefusedException(
                    "One transaction cannot write %s, because shard %s has %s = 0, and the rows may be on different shards, now or after a rebalance. %s"
                            .formatted(what, unable.name(), SETTING, CURE));
        }
    }

    /** Refuses a new shard that would make transactions fail that work today. */
    public static void requireToJoin(ClusterState cluster, Session shard) {
        if (cluster.founded() && firstUnable(cluster) == null && !prepares(shard)) {
            throw new SetupException(
                    "Shard %s has %s = 0, unlike all the others, so transactions that write under several keys would stop working."
                            .formatted(shard.shard(), SETTING),
                    CURE);
        }
    }

    /** Brings the catalog up to date with a shard's server. */
    public static void note(Session home, Session shard) {
        note(home, shard.shard(), prepares(shard));
    }

    static void note(Session home, String shard, boolean prepares) {
        home.transaction("", () -> new Catalog(home).notePrepares(shard, prepares));
    }

    static boolean prepares(Session shard) {
        return shard.isTrue("SELECT current_setting(?)::int > 0", SETTING);
    }

    private static @Nullable Shard firstUnable(ClusterState cluster) {
        for (Shard shard : cluster.shards().values()) {
            if (shard.ready() && !shard.prepares()) {
                return shard;
            }
        }
        return null;
    }
}
