package dev.ringshard.rebalancer.plan;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Sessions;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.LargeObjectLocator;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ring.Transfer;
import dev.ringshard.schema.Table;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Finds the sharded rows that refer to an OID which a shard other than home uses, or to no single large object. */
public final class LargeObjectScan {
    private static final int BATCH_SIZE = 10_000;

    /** One column's references on one shard that a job must convert, with the shard that has each object. */
    public record LocalReferences(String shard, LargeObjectColumn column, Map<Long, String> holderByOid) {}

    public record Problem(String shard, String table, String description, String remedy) {}

    private final Sessions sessions;
    private final ClusterState cluster;
    private final boolean forJob;
    private final List<String> shards;

    /** The lowest and the highest OID of the shards other than home. */
    private final LongSummaryStatistics localOids = new LongSummaryStatistics();

    private final Map<String, Long> maxOidByShard = new HashMap<>();
    private final List<LocalReferences> references = new ArrayList<>();
    private final List<Problem> problems = new ArrayList<>();

    private LargeObjectScan(Sessions sessions, ClusterState cluster, boolean forJob, List<Transfer> transfers) {
        this.sessions = sessions;
        this.cluster = cluster;
        this.forJob = forJob;
        this.shards = cluster.shards().values().stream()
                .filter(Shard::ready)
                .map(Shard::name)
                .toList();
        for (String shard : shards) {
            try {
                readOidRange(shard);
            } catch (ShardException e) {
                // A shard that takes no part must not stop a cluster without local objects from moving rows.
                if (transfers.stream()
                        .anyMatch(transfer ->
                                Set.of(transfer.source(), transfer.target()).contains(shard))) {
                    throw e;
                }
            }
        }
        if (!forJob || localOids.getCount() > 0) {
            shards.forEach(this::scanShard);
        }
    }

    /** Reads no table unless a shard other than home has large objects. Its problems stop a job. */
    public static LargeObjectScan runForJob(Sessions sessions, ClusterState cluster, List<Transfer> transfers) {
        return new LargeObjectScan(sessions, cluster, true, transfers);
    }

    /** Its problems are the references that cannot be read. */
    public static LargeObjectScan runForAudit(Sessions sessions, ClusterState cluster) {
        return new LargeObjectScan(sessions, cluster, false, List.of());
    }

    public List<LocalReferences> getReferences() {
        return references;
    }

    public List<Problem> getProblems() {
        return problems;
    }

    public List<String> describeProblems() {
        return problems.stream()
                .map(problem -> problem.description() + " " + problem.remedy())
                .toList();
    }

    /** Returns the highest OID that the scan saw on each shard other than home that has large objects. */
    public Map<String, Long> getMaxOidByShard() {
        return maxOidByShard;
    }

    private void readOidRange(String shard) {
        if (!shard.equals(Connector.HOME)) {
            getSession(shard)
                    .first(
                            "SELECT min(oid)::int8, max(oid)::int8 FROM pg_largeobject_metadata HAVING max(oid) IS NOT NULL",
                            (row, _) -> List.of(row.getLong(1), row.getLong(2)))
                    .ifPresent(range -> {
                        range.forEach(localOids::accept);
                        maxOidByShard.put(shard, range.getLast());
                    });
        }
    }

    private void scanShard(String shard) {
        Session session = getSession(shard);
        List<Table> tables = Table.readAll(session, cluster).stream()
                .filter(table -> table.columns().stream()
                        .anyMatch(column -> column.name().equals(table.sharded().key())))
                .toList();
        for (LargeObjectColumn column : LargeObjectColumn.listAll(sessions.home(), tables)) {
            if (!forJob && column.confirmed()) {
                new ColumnScan(session, column).run(1, 0xFFFF_FFFFL);
            } else if (localOids.getCount() > 0 && !column.holdsOtherNumbers(session)) {
                new ColumnScan(session, column).run(localOids.getMin(), localOids.getMax());
            }
        }
    }

    private Session getSession(String shard) {
        return sessions.of(cluster.shard(shard));
    }

    private final class ColumnScan {
        private final Session session;
        private final LargeObjectColumn column;
        private final String valuesSql;
        private final Map<Long, String> holderByOid = new HashMap<>();
        private final Map<String, List<Long>> ambiguousOidsByRemedy = new TreeMap<>();
        private final List<Long> missingOids = new ArrayList<>();

        ColumnScan(Session session, LargeObjectColumn column) {
            this.session = session;
            this.column = column;
            Table table = column.table();
            this.valuesSql = "(SELECT %s AS value FROM %s t WHERE %s) q"
                    .formatted(column.getValueSql(), table.sql(), table.within("t", new Ownership(session).owned()));
        }

        void run(long minOid, long maxOid) {
            session.transaction("", () -> readValues(minOid, maxOid));
            ambiguousOidsByRemedy.forEach((remedy, oids) -> report(oids, "do not identify one large object", remedy));
            report(
                    missingOids,
                    "refer to no large object",
                    "Restore the objects, write them to their rows again through the application, or set the values to NULL.");
            if (forJob && !column.confirmed()) {
                report(
                        List.copyOf(holderByOid.keySet()),
                        "equal the OID of a large object on a shard other than home",
                        column.describeConfirmation());
            } else if (!holderByOid.isEmpty()) {
                references.add(new LocalReferences(session.shard(), column, holderByOid));
            }
        }

        private void readValues(long minOid, long maxOid) {
            session.jdbc(connection -> {
                try (PreparedStatement statement = connection.prepareStatement(
                        "SELECT DISTINCT value FROM " + valuesSql + " WHERE value BETWEEN ? AND ?")) {
                    statement.setLong(1, minOid);
                    statement.setLong(2, maxOid);
                    statement.setFetchSize(BATCH_SIZE);
                    List<Long> batch = new ArrayList<>();
                    for (ResultSet rows = statement.executeQuery(); rows.next(); ) {
                        batch.add(rows.getLong(1));
                        if (batch.size() == BATCH_SIZE) {
                            classifyOids(batch);
                            batch.clear();
                        }
                    }
                    classifyOids(batch);
                    return true;
                }
            });
        }

        private void classifyOids(List<Long> oids) {
            LargeObjectLocator locator = new LargeObjectLocator(shards, LargeObjectScan.this::getSession, oids);
            for (long oid : oids) {
                boolean usedOutsideHome = !Set.of(Connector.HOME).containsAll(locator.findHolders(oid));
                if (!usedOutsideHome && (forJob || !column.confirmed())) {
                    continue;
                }
                LargeObjectLocator.Location location = locator.locate(oid, session.shard());
                if (location.isAmbiguous()) {
                    ambiguousOidsByRemedy
                            .computeIfAbsent(location.describeAmbiguity(), _ -> new ArrayList<>())
                            .add(oid);
                } else if (location.candidates().isEmpty()) {
                    // After a move, such a value could resolve to another shard's object.
                    if (forJob || column.confirmed()) {
                        missingOids.add(oid);
                    }
                } else if (forJob) {
                    holderByOid.put(oid, location.candidates().getFirst());
                }
            }
        }

        /** Counts the values again, because a row and its object may have been deleted during the scan. */
        private void report(List<Long> oids, String predicate, String remedy) {
            long valueCount = oids.isEmpty()
                    ? 0
                    : session.number("SELECT count(*) FROM " + valuesSql + " WHERE value = ANY (?)", (Object)
                            oids.stream().mapToLong(Long::longValue).toArray());
            if (valueCount > 0) {
                problems.add(new Problem(
                        session.shard(),
                        column.table().toString(),
                        "Column %s has %d value(s) on shard %s that %s."
                                .formatted(column, valueCount, session.shard(), predicate),
                        remedy + " " + column.describeExclusion()));
            }
        }
    }
}
