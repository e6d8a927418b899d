package dev.ringshard.rebalancer.repair;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.rebalancer.repair.Finding.Kind;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ranges;
import dev.ringshard.schema.ReferenceTables;
import dev.ringshard.sql.Name;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Checks that one shard holds only its own rows, and home's reference rows. */
record RowAudit(Session home, Session shard, List<Finding> findings, List<String> skipped) {

    private static final String SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ";
    private static final int TRIES = 10;

    private record Copy(long version, String digest) {}

    void run(ClusterState cluster) {
        cluster.tables().forEach(table -> attempt(Kind.ROWS, table.name(), () -> checkOwners(table, cluster.family())));
        if (!shard.shard().equals(Connector.HOME)) {
            SchemaAudit.references(home, shard.shard())
                    .forEach(table -> attempt(Kind.REFERENCE, table, () -> compare(table)));
        }
    }

    private void checkOwners(ShardedTable table, KeyFamily family) {
        long firstJob = home.number(
                "SELECT coalesce(min(id) FILTER (WHERE outcome IS NULL), max(id) + 1, 0) FROM ringshard.job");
        Strays strays = shard.transaction(SNAPSHOT, () -> {
            Ranges owned = new Ownership(shard).owned();
            // Only a job that was running at some moment around the snapshot can have copies in it.
            Ranges moving = Ranges.parse(home.strings(
                            "SELECT coalesce(range_agg(ranges), '{}') FROM ringshard.move WHERE job >= ? AND ? IN (source, target)",
                            firstJob,
                            shard.shard())
                    .getFirst());
            return Strays.in(shard, table, family, owned.plus(moving));
        });
        if (strays.foreign() > 0) {
            add(
                    Kind.ROWS,
                    table.name(),
                    "Shard %s holds %d row(s) of table %s that it does not own."
                            .formatted(shard.shard(), strays.foreign(), table.name()),
                    "Write those that their owners lack through the application, and delete them all here.");
        }
        if (strays.keyless() > 0) {
            add(
                    Kind.ROWS,
                    table.name(),
                    "Shard %s holds %d row(s) of table %s whose shard key is NULL."
                            .formatted(shard.shard(), strays.keyless(), table.name()),
                    "Give them a key, or delete them.");
        }
    }

    /** A write reaches the shards one after another, so rows are compared only at equal counts of writes. */
    private void compare(Name table) {
        Set<Long> versions = new HashSet<>();
        for (int i = 0; i < TRIES; i++) {
            Copy wanted = read(home, table);
            Copy found = read(shard, table);
            if (wanted.equals(found)) {
                return;
            }
            versions.add(wanted.version());
            if (wanted.version() == found.version()) {
                versions.retainAll(Set.of(wanted.version()));
                break;
            }
            Pause.sleep(Duration.ofMillis(100));
        }
        if (versions.size() > 1 || SchemaLock.holder(home).isPresent()) {
            skipped.add("Reference table %s was not compared on shard %s, because it is being changed."
                    .formatted(table, shard.shard()));
        } else if (!read(home, table).equals(read(shard, table))) {
            add(
                    Kind.REFERENCE,
                    table,
                    "Reference table %s on shard %s has other rows or columns than on home, or has had other writes."
                            .formatted(table, shard.shard()),
                    "Start an instance of the application, which gives every shard the rows that home has.");
        }
    }

    private static Copy read(Session session, Name table) {
        return session.transaction(
                SNAPSHOT,
                () -> session.first(
                                "SELECT version, ringshard.reference_digest(?) FROM ringshard.reference_state",
                                (row, n) -> new Copy(row.getLong(1), row.getString(2)),
                                (Object) ReferenceTables.sql(List.of(table)))
                        .orElseThrow());
    }

    /** A table that cannot be read must not hide what is wrong with the others. */
    private void attempt(Kind kind, Name table, Runnable check) {
        try {
            check.run();
        } catch (ShardException e) {
            if (e.isLockTimeout()) {
                skipped.add("The rows of table %s were not checked on shard %s, because it is locked."
                        .formatted(table, shard.shard()));
            } else if (e.isTransient()) {
                throw e;
            } else {
                add(
                        kind,
                        table,
                        "Table " + table + " cannot be read. " + e.getMessage(),
                        "Let the role read all of its rows.");
            }
        }
    }

    private void add(Kind kind, Name table, String problem, String cure) {
        findings.add(new Finding(kind, shard.shard(), table.toString(), problem, cure));
    }
}
