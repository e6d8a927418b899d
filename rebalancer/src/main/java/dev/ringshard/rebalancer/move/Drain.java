package dev.ringshard.rebalancer.move;

import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.MoveCopy;
import dev.ringshard.schema.Column;
import dev.ringshard.schema.Table;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Brings the target up to one snapshot of the source: each logged row is deleted there and copied as it now is. That
 * needs no order, and doing it twice does no harm.
 */
final class Drain {

    private static final int KEYS_PER_DELETE = 5000;

    /** How many logged rows a drain took, and how long. */
    record Round(long rows, Duration took) {}

    private final Run run;

    Drain(Run run) {
        this.run = run;
    }

    Round once() {
        return once(source -> {});
    }

    /** {@code atSnapshot} sees the source exactly as the target then is. */
    Round once(Consumer<Session> atSnapshot) {
        long started = System.nanoTime();
        long rows = run.onBothEnds((source, target) -> source.transaction(
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; " + run.term().fence(), () -> {
                    long applied = applyIfAtMost(Long.MAX_VALUE, source, target, false);
                    run.reached(Milestone.DRAIN_APPLIED);
                    atSnapshot.accept(source);
                    // The snapshot picks the entries. A serial number could not, since numbers commit out of order.
                    source.update(
                            "DELETE FROM ringshard.change WHERE move = ?",
                            run.move().id());
                    return applied;
                }));
        return new Round(rows, Duration.ofNanos(System.nanoTime() - started));
    }

    /** Drains behind the closed gate and marks the target's copy as complete, unless the log is longer than {@code limit}. */
    boolean applyLast(long limit, Session source, Session target) {
        return applyIfAtMost(limit, source, target, true) >= 0;
    }

    /**
     * Commits the logged rows on the target, and returns their number. If there are more than the limit it does nothing,
     * and returns -1. The source's transaction must have one snapshot, or the gate closed.
     */
    private long applyIfAtMost(long limit, Session source, Session target, boolean last) {
        Map<Integer, Long> counts = new HashMap<>();
        source.list(
                        "SELECT table_id, count(*) FROM ringshard.change WHERE move = ? GROUP BY 1",
                        (row, n) -> Map.entry(row.getInt(1), row.getLong(2)),
                        run.move().id())
                .forEach(count -> counts.put(count.getKey(), count.getValue()));
        long total = counts.values().stream().mapToLong(Long::longValue).sum();
        if ((total == 0 && !last) || total > limit) {
            return total == 0 ? 0 : -1;
        }
        target.transaction(run.term().fenceAsMover(), () -> {
            for (Table table : run.tables()) {
                Long count = counts.get(table.id());
                if (count != null) {
                    // All of a table's deletes come first, or two rows that swapped a unique value would collide.
                    delete(source, target, table);
                    Pipe.copy(source, target, table, logged(table, count), (rows, bytes) -> {});
                }
            }
            if (last) {
                new MoveCopy(target, run.move().id()).markComplete();
            }
        });
        return total;
    }

    private void delete(Session source, Session target, Table table) {
        String delete = "DELETE FROM %s t USING jsonb_to_recordset(?::jsonb) k(%s) WHERE (%s) = (%s) AND %s"
                .formatted(table.sql(), fields(table, true), rowKey(table), fields(table, false), run.mine(table));
        source.jdbc(connection -> {
            try (PreparedStatement read = connection.prepareStatement(
                    "SELECT row_key FROM ringshard.change WHERE move = ? AND table_id = ?")) {
                read.setObject(1, run.move().id());
                read.setInt(2, table.id());
                read.setFetchSize(KEYS_PER_DELETE);
                ResultSet keys = read.executeQuery();
                Set<String> batch = new HashSet<>();
                for (boolean more = keys.next(); more; ) {
                    batch.add(keys.getString(1));
                    more = keys.next();
                    if (!more || batch.size() == KEYS_PER_DELETE) {
                        target.update(delete, "[" + String.join(",", batch) + "]");
                        batch.clear();
                    }
                }
                return true;
            }
        });
    }

    /** The LIMIT cuts nothing. It tells the planner how short the log is, which its statistics cannot. */
    private String logged(Table table, long count) {
        return "(%s) IN (SELECT k.* FROM (SELECT row_key FROM ringshard.change WHERE move = '%s' AND table_id = %d LIMIT %d) c, jsonb_to_record(c.row_key) k(%s)) AND %s"
                .formatted(rowKey(table), run.move().id(), table.id(), count, fields(table, true), run.mine(table));
    }

    private static String rowKey(Table table) {
        return Column.join(table.rowKey(), column -> "t." + column.sql());
    }

    /** The guard logs a row's key as the JSON of an anonymous row, whose fields are f1, f2 and so on. */
    private static String fields(Table table, boolean asDefinitions) {
        List<Column> key = table.rowKey();
        return IntStream.range(0, key.size())
                .mapToObj(i -> asDefinitions ? "f" + (i + 1) + " " + key.get(i).type() : "k.f" + (i + 1))
                .collect(Collectors.joining(", "));
    }
}
