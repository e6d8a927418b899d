package dev.ringshard.rebalancer.move;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.LargeObjectLocator;
import dev.ringshard.ownership.Term;
import dev.ringshard.rebalancer.plan.LargeObjectColumn;
import dev.ringshard.rebalancer.plan.LargeObjectScan;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Gatherers;

/**
 * Before rows move, gives each reference to an OID that a shard other than home uses a copy of its object on home, with a
 * unique OID. A copy commits before its rows are updated, and no original is deleted, so a crash leaves every row readable.
 */
public final class LargeObjectConversion {
    private static final int BATCH_SIZE = 5000;
    private static final int CHUNK_SIZE = 1024 * 1024;

    private record LocalObject(String shard, long oid) {}

    private final Term term;
    private final Pace pace;

    /** Rows that share an object also share its copy. */
    private final Map<LocalObject, Long> copyOids = new HashMap<>();

    public LargeObjectConversion(Term term, Pace pace) {
        this.term = term;
        this.pace = pace;
    }

    /** Throws {@link MoveFailure}, having changed nothing, if a reference cannot be converted. */
    public void run(LargeObjectScan scan) {
        if (!scan.getProblems().isEmpty()) {
            throw new MoveFailure(String.join("\n", scan.describeProblems()));
        }
        for (LargeObjectScan.LocalReferences references : scan.getReferences()) {
            references.holderByOid().entrySet().stream()
                    .map(entry -> new LocalObject(entry.getValue(), entry.getKey()))
                    .gather(Gatherers.windowFixed(BATCH_SIZE))
                    .forEach(batch -> convertBatch(references.shard(), references.column(), batch));
        }
        scan.getMaxOidByShard()
                .forEach((shard, maxOid) -> term.use(
                        shard,
                        session -> session.transaction(
                                term.fence(),
                                () -> session.update(
                                        "UPDATE ringshard.large_object_conversion SET max_oid = ?", maxOid))));
    }

    private void convertBatch(String shard, LargeObjectColumn column, List<LocalObject> objects) {
        long[] oldOids = objects.stream().mapToLong(LocalObject::oid).toArray();
        long[] newOids = objects.stream()
                .mapToLong(object -> copyOids.computeIfAbsent(object, this::copyToHome))
                .toArray();
        String updateSql =
                "UPDATE %s t SET %s = m.new_oid FROM unnest(?::int8[], ?::int8[]) m(old_oid, new_oid) WHERE %s = m.old_oid"
                        .formatted(column.table().sql(), column.column().sql(), column.getValueSql());
        term.use(
                shard,
                session -> session.politely(() -> {
                    session.execute(term.fenceAsMover());
                    session.update(updateSql, oldOids, newOids);
                }));
    }

    private long copyToHome(LocalObject object) {
        return term.with(
                object.shard(),
                source -> term.with(
                        Connector.HOME,
                        home -> home.transaction(term.fence(), () -> copyContent(source, object.oid(), home))));
    }

    private long copyContent(Session source, long oid, Session home) {
        long copyOid = home.number("SELECT lo_create(" + LargeObjectLocator.NEW_OID_SQL + ")");
        for (long offset = 0; ; offset += CHUNK_SIZE) {
            byte[] chunk = source.first(
                            "SELECT lo_get(?::oid, ?, ?)", (row, _) -> row.getBytes(1), oid, offset, CHUNK_SIZE)
                    .orElseThrow();
            home.call("SELECT lo_put(?::oid, ?, ?)", copyOid, offset, chunk);
            pace.sent(chunk.length);
            if (chunk.length < CHUNK_SIZE) {
                return copyOid;
            }
        }
    }
}
