package dev.ringshard.cluster;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.RestoreCheck;
import dev.ringshard.schema.ReferenceTables;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Copies home's reference tables to a shard that has lost writes to them in a restore or a failover. */
public record ReferenceRecovery(Connector connector) {
    private static final Logger log = LoggerFactory.getLogger(ReferenceRecovery.class);

    /** A write that is still prepared has not been lost. It holds the lock on this row. */
    private static final String HAS_MISSED_WRITES = """
            SELECT version < ? AND NOT EXISTS (SELECT FROM pg_catalog.pg_prepared_xacts WHERE transaction = state.xmax)
            FROM ringshard.reference_state state
            """;

    /**
     * Returns once the shard has the writes up to {@code homeVersion}, which must have been read before this call.
     * Throws a {@code ShardException} or a {@code SetupException} if they cannot be copied now.
     */
    public void restoreMissedWrites(Session shard, long homeVersion) {
        if (!shard.isTrue(HAS_MISSED_WRITES, homeVersion)) {
            return;
        }
        try (Sessions sessions = new Sessions(connector)) {
            Session home = sessions.home();
            Shard listed = new Catalog(home).require().shards().get(shard.shard());
            // A shard that is removed or about to be gets no reference writes.
            if (listed == null
                    || home.isTrue("SELECT true FROM ringshard.retired_shard WHERE name = ?", listed.name())) {
                return;
            }
            if (!SchemaLock.tryTake(home)) {
                throw RestoreCheck.createRefusal(
                        shard,
                        "its reference tables have missed writes, and are about to be copied from home. Try again.");
            }
            Session own = sessions.of(listed);
            Agreement.require(home, Agreement.asking(List.of(own)));
            new ReferenceCopies(sessions, ReferenceTables.on(home)).copyTo(own);
            log.warn("The reference tables of shard {} had missed writes, and now have home's rows", listed.name());
        }
    }
}
