package dev.ringshard.cluster;

import static java.util.Objects.requireNonNull;

import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.MoveCopy;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ownership.Term;
import dev.ringshard.schema.PerTable;
import dev.ringshard.schema.Table;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Deletes a move's rows from the end that does not own them, in batches of pages, so that no transaction is long. */
public final class Copies {

    private static final String LEAVES = PerTable.WITH_FAMILIES + """
            SELECT oid::regclass::text, pg_relation_filenode(oid), pg_relation_size(oid) / current_setting('block_size')::int, listed
            FROM family JOIN pg_class USING (oid) WHERE relkind = 'r' ORDER BY 1
            """;

    /** So many commits cost little. Beyond that, small tables share batches. */
    private static final int FEW_COMMITS = 16;
    /** It bounds the locks that a batch holds. */
    private static final int MOST_LEAVES_PER_BATCH = 32;

    /**
     * What one commit deleted.
     *
     * @param rows their number in each table or partition, by its name in SQL
     * @param part how much of the shard's pages has been gone through, from 0 to 1
     */
    public record Batch(String shard, Map<String, Long> rows, double part, long nanos) {}

    /** A table or partition that holds rows. {@code copies} is the condition for the move's. */
    private record Leaf(String name, long file, long pages, String copies) {}

    private final Term term;
    private final Move move;
    private final Settlement.Observer observer;

    public Copies(Term term, Move move, Settlement.Observer observer) {
        this.term = term;
        this.move = move;
        this.observer = observer;
    }

    public void deleteFrom(String shard) {
        term.use(shard, session -> {
            // No one can write these rows, so they stay on their pages, and the shard cannot gain them in this term.
            new Ownership(session).requireNotOwned(move);
            MoveCopy.discardAll(session, move.ranges());
            // VACUUM FULL puts rows on other pages, of another file, so the files are listed until none is new.
            Set<String> cleaned = new HashSet<>();
            List<Leaf> left;
            do {
                left = leaves(session).stream()
                        .filter(leaf -> cleaned.add(leaf.file() + " " + leaf.name()))
                        .toList();
                deleteFrom(session, left);
            } while (!left.isEmpty());
        });
    }

    private void deleteFrom(Session session, List<Leaf> leaves) {
        int leavesPerBatch = Math.min(MOST_LEAVES_PER_BATCH, 1 + leaves.size() / FEW_COMMITS);
        double pages = (double) leaves.stream().mapToLong(Leaf::pages).sum();
        long pagesDone = 0;
        Map<String, String> batch = new LinkedHashMap<>();
        long room = observer.pagesPerBatch();
        for (Leaf leaf : leaves) {
            for (long page = 0; page < leaf.pages(); ) {
                long end = Math.min(page + room, leaf.pages());
                batch.put(
                        leaf.name(),
                        "DELETE FROM ONLY %s t WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)' AND %s"
                                .formatted(leaf.name(), page, end, leaf.copies()));
                room -= end - page;
                pagesDone += end - page;
                page = end;
                if (room == 0 || batch.size() == leavesPerBatch) {
                    commit(session, batch, pagesDone / pages);
                    batch.clear();
                    room = observer.pagesPerBatch();
                }
            }
        }
        if (!batch.isEmpty()) {
            commit(session, batch, 1);
        }
    }

    /** Takes a statement for each leaf, by its name. */
    private void commit(Session session, Map<String, String> deletes, double part) {
        long started = System.nanoTime();
        Iterator<Long> counts = session.transaction(
                        "SET LOCAL enable_seqscan = off; SET LOCAL lock_timeout = '5s'; " + observer.batchSettings()
                                + term.fenceAsMover(),
                        () -> session.updateAll(deletes.values()))
                .iterator();
        Map<String, Long> rows = new HashMap<>();
        deletes.keySet().forEach(leaf -> rows.put(leaf, counts.next()));
        observer.deleted(move, new Batch(session.shard(), rows, part, System.nanoTime() - started));
    }

    private List<Leaf> leaves(Session session) {
        Map<String, String> copies = new HashMap<>();
        for (ShardedTable table : term.cluster().tables()) {
            copies.put(table.sql(), new Table(table, term.cluster().family(), List.of()).within("t", move.ranges()));
        }
        return session.list(
                LEAVES,
                (row, n) -> new Leaf(
                        row.getString(1), row.getLong(2), row.getLong(3), requireNonNull(copies.get(row.getString(4)))),
                (Object) copies.keySet().toArray(String[]::new));
    }
}
