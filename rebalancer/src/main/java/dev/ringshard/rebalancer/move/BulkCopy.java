package dev.ringshard.rebalancer.move;

import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.Term;
import dev.ringshard.schema.Indexes;
import dev.ringshard.schema.Table;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Copies each table's moving rows in one scan. A table is marked as copied in the commit that stores its rows. */
public final class BulkCopy {

    private BulkCopy() {}

    /** Drops the indexes that are quicker to build afterwards, on each target of these moves. */
    public static void prepare(Term term, List<Run> runs) {
        runs.stream()
                .collect(Collectors.groupingBy(run -> run.move().target()))
                .forEach((target, incoming) -> Indexes.suspend(
                        term,
                        target,
                        term.cluster().tables().stream()
                                .filter(table -> !incoming.stream()
                                        .allMatch(run -> run.minor().tables().contains(table)))
                                .toList()));
    }

    public static void run(Run run, Upkeep upkeep) {
        for (List<Table> group : run.minor().group(run.tables())) {
            run.pace().checkpoint();
            String opening =
                    "SET LOCAL " + run.pace().writeback() + "; " + run.term().fenceAsMover();
            Map<String, Long> copied = new HashMap<>();
            run.onBothEnds((source, target) -> target.transaction(opening, () -> {
                List<Table> missing = markAsCopied(run, target, group);
                if (!missing.isEmpty()) {
                    // Parallel workers would only add a queue between the scan and the socket.
                    source.transaction(
                            "SET LOCAL max_parallel_workers_per_gather = 0; "
                                    + run.term().fence(),
                            () -> missing.forEach(table -> copied.put(table.sql(), copy(run, source, target, table))));
                }
                return missing;
            }));
            copied.keySet().forEach(table -> run.reached(Milestone.TABLE_COPIED));
            upkeep.changed(run.move().target(), copied);
        }
    }

    /** Returns the tables that were not marked yet. */
    private static List<Table> markAsCopied(Run run, Session target, List<Table> tables) {
        List<Integer> marked = target.list(
                "INSERT INTO ringshard.copied_table SELECT ?, unnest(?::int[]) ON CONFLICT DO NOTHING RETURNING table_id",
                (row, n) -> row.getInt(1),
                run.move().id(),
                tables.stream().mapToInt(Table::id).toArray());
        return tables.stream().filter(table -> marked.contains(table.id())).toList();
    }

    private static long copy(Run run, Session source, Session target, Table table) {
        return Pipe.copy(source, target, table, run.mine(table), (rows, bytes) -> {
            run.progress().copied(run.move(), rows, bytes);
            run.reached(Milestone.COPYING);
            run.pace().sent(bytes);
        });
    }

    /** Builds a loaded target's indexes and gathers its statistics, so that its first queries are planned well. */
    public static void complete(Term term, Pace pace, String target) {
        pace.checkpoint();
        Indexes.restore(
                term,
                target,
                "SET LOCAL maintenance_work_mem = '256MB'; SET LOCAL " + pace.writeback() + "; "
                        + (pace.isThrottled() ? "SET LOCAL max_parallel_maintenance_workers = 0; " : ""));
        if (pace.isThrottled()) {
            // Else the first scan and then autovacuum would each rewrite every new page, at full speed.
            Vacuum.run(term, pace, target);
        }
        Vacuum.analyze(term, pace, target);
    }
}
