package dev.ringshard.commit;

import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * One transaction's wait for another, on one shard. Two are equal only if the wait went on unbroken between them.
 *
 * @param queued the holder is merely ahead in the queue for a row
 */
record Wait(String shard, int pid, String since, Node waiter, Node holder, boolean queued) {

    private static final String QUERY = Sql.resource(Wait.class, "waits.sql");

    /** A transaction in the graph of waits. */
    sealed interface Node {}

    /** One that is not known to be on any other shard. */
    record Local(String shard, String virtualId) implements Node {}

    /** One that spans shards, and is the same node on them all. */
    record Tagged(int tag) implements Node {

        static Tagged of(UUID transaction) {
            return new Tagged(transaction.hashCode());
        }
    }

    static List<Wait> on(Session session, UUID cluster) {
        String shard = session.shard();
        return session.list(QUERY, (row, n) -> {
            String gid = row.getString("gid");
            Node holder = node(shard, row.getString("holder"), row.getObject("holder_tag", Integer.class));
            return new Wait(
                    shard,
                    row.getInt("pid"),
                    row.getString("waitstart"),
                    node(shard, row.getString("waiter"), row.getObject("waiter_tag", Integer.class)),
                    gid == null
                            ? holder
                            : GlobalId.parse(gid, cluster, shard)
                                    .<Node>map(id -> Tagged.of(id.id()))
                                    .orElse(holder),
                    row.getBoolean("queued"));
        });
    }

    private static Node node(String shard, String virtualId, @Nullable Integer tag) {
        return tag != null ? new Tagged(tag) : new Local(shard, virtualId);
    }
}
