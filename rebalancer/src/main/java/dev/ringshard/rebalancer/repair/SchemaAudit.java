package dev.ringshard.rebalancer.repair;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.repair.Finding.Kind;
import dev.ringshard.schema.Guards;
import dev.ringshard.schema.ReferenceTables;
import dev.ringshard.schema.Shape;
import dev.ringshard.schema.Table;
import dev.ringshard.schema.UnusedCopies;
import dev.ringshard.sql.Name;
import java.util.ArrayList;
import java.util.List;

/** Checks one shard's guards, and compares its schema with home's. */
record SchemaAudit(Session home, Session shard, List<Finding> findings, List<String> skipped) {

    private static final String REINSTALL =
            "Start an instance of the application while no job runs, which puts the guards back. Then audit the rows again.";

    void run() {
        List<Finding> found = look();
        if (found.isEmpty()) {
            return;
        }
        // Both of these make shards differ for a while. One that has ended by now leaves nothing for a second look.
        if (SchemaLock.holder(home).isPresent()) {
            skipped.add("Shard " + shard.shard()
                    + "'s schema and guards were not checked, because an instance is migrating or preparing shards.");
        } else if (shard.hasRow("SELECT FROM ringshard.suspended_index")) {
            skipped.add("Shard " + shard.shard()
                    + "'s schema and guards were not checked, because a job is loading it without its indexes.");
        } else {
            look().stream().filter(found::contains).forEach(findings::add);
        }
    }

    private List<Finding> look() {
        ClusterState cluster = new Catalog(home).read();
        List<Finding> found = new ArrayList<>();
        Shape.databaseDifferences(home, shard)
                .forEach(difference -> found.add(new Finding(
                        Kind.SCHEMA,
                        shard.shard(),
                        null,
                        difference,
                        "Replace the shard with a database that has home's encoding and collation.")));
        for (Table table : Table.readAll(shard, cluster)) {
            Shape.tableDifferences(home, shard, List.of(table.sharded()))
                    .forEach(difference -> found.add(new Finding(
                            Kind.SCHEMA,
                            shard.shard(),
                            table.toString(),
                            difference,
                            "Make the shards alike, in a migration or by hand.")));
            if (!table.columns().isEmpty()) {
                checkGuard(table, found);
            }
        }
        for (Name reference : references(home, shard.shard())) {
            if (ReferenceTables.lacksSetup(shard, reference)) {
                found.add(new Finding(
                        Kind.GUARD,
                        shard.shard(),
                        reference.toString(),
                        "The triggers of reference table %s on shard %s are not as Ringshard set them."
                                .formatted(reference, shard.shard()),
                        REINSTALL));
            }
        }
        for (String table :
                new UnusedCopies(cluster.tables(), ReferenceTables.on(home)).findWronglyGuardedTables(shard)) {
            found.add(new Finding(
                    Kind.GUARD,
                    shard.shard(),
                    table,
                    "The guard against dynamic SQL on unsharded tables is missing or outdated for table %s on shard %s."
                            .formatted(table, shard.shard()),
                    REINSTALL));
        }
        if (!shard.shard().equals(Connector.HOME)) {
            found.addAll(findDetachedRows(cluster));
        }
        return found;
    }

    /** A partition that was detached by hand, or a sharded table that was renamed, keeps its TRUNCATE guard. */
    private List<Finding> findDetachedRows(ClusterState cluster) {
        return shard
                .strings("""
                        SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgname = 'ringshard_truncate'
                        AND NOT EXISTS (SELECT FROM unnest(?::text[]) name
                                        WHERE to_regclass(name) = coalesce(pg_partition_root(tgrelid), tgrelid::regclass))
                        ORDER BY 1
                        """, (Object)
                        cluster.tables().stream().map(ShardedTable::sql).toArray(String[]::new))
                .stream()
                .filter(table -> shard.hasRow("SELECT FROM ONLY " + table + " LIMIT 1"))
                .map(
                        table -> new Finding(
                                Kind.ROWS,
                                shard.shard(),
                                table,
                                "Table %s is no longer part of a sharded table, so its rows on shard %s are not read."
                                        .formatted(table, shard.shard()),
                                "Attach it again or list it in ringshard.tables. Otherwise copy its rows to home, and delete them from this shard."))
                .toList();
    }

    /** Returns the reference tables that a shard must have. Writes no longer reach one that has been emptied for removal. */
    static List<Name> references(Session home, String shard) {
        return home.isTrue("SELECT true FROM ringshard.retired_shard WHERE name = ?", shard)
                ? List.of()
                : ReferenceTables.on(home);
    }

    private void checkGuard(Table table, List<Finding> found) {
        try {
            new Guards(shard)
                    .faults(table)
                    .forEach(fault ->
                            found.add(new Finding(Kind.GUARD, shard.shard(), table.toString(), fault, REINSTALL)));
        } catch (SetupException e) {
            found.add(new Finding(Kind.SCHEMA, shard.shard(), table.toString(), e.problem(), e.action()));
        }
    }
}
