package dev.ringshard.rebalancer.move;

import dev.ringshard.catalog.Move;
import dev.ringshard.jdbc.Session;
import dev.ringshard.schema.Column;
import dev.ringshard.schema.ForeignKey;
import dev.ringshard.schema.Shape;
import dev.ringshard.schema.Table;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Proves that the target holds exactly the source's rows, and that no constraint was broken while triggers were off.
 * Reading every moved row also brings it into the target's cache.
 */
public final class Verification {

    /** These hash by their bytes. Any other value is hashed as text, since equal is not always identical. */
    private static final Set<String> HASHED_AS_IS =
            Set.of("int2", "int4", "int8", "bool", "uuid", "bytea", "date", "timestamp", "timestamptz");

    private record Sum(long rows, String checksum) {}

    /** The target as it was when it was verified. Only a verified move can be handed over. */
    public static final class Verified {
        final Run run;
        final Fingerprint target;

        private Verified(Run run, Fingerprint target) {
            this.run = run;
            this.target = target;
        }
    }

    private Verification() {}

    public static Verified run(Run run) {
        Move move = run.move();
        run.pace().checkpoint();
        run.enter(Move.State.VERIFYING);
        Fingerprint fingerprint = run.onBothEnds((source, target) -> {
            Fingerprint.requireAsCaptured(run, source);
            Fingerprint taken = Fingerprint.of(target, run.tables());
            List<String> differences =
                    Shape.tableDifferences(source, target, run.term().cluster().tables());
            if (!differences.isEmpty()) {
                throw new MoveFailure("The schema changed during the move. " + String.join(" ", differences));
            }
            return taken;
        });

        Map<Table, Sum> expected = new LinkedHashMap<>();
        new Drain(run).once(source -> {
            source.execute(settings(run));
            run.tables().forEach(table -> expected.put(table, sum(run, source, table)));
            for (ForeignKey key :
                    ForeignKey.readAll(source, run.term().cluster().tables())) {
                if (key.joinsDifferentKeys(source)) {
                    throw new MoveFailure(key.splitMessage(move.source()));
                }
            }
        });
        run.term()
                .use(
                        move.target(),
                        target -> target.transaction(
                                settings(run),
                                () -> expected.forEach((table, wanted) -> requireSum(run, target, table, wanted))));
        run.term()
                .use(
                        move.target(),
                        target -> target.transaction(
                                settings(run),
                                () -> DeferrableUniques.require(
                                        target, run.term().cluster().tables())));
        run.reached(Milestone.VERIFIED);
        return new Verified(run, fingerprint);
    }

    private static void requireSum(Run run, Session target, Table table, Sum wanted) {
        Sum found = sum(run, target, table);
        if (!found.equals(wanted)) {
            throw new MoveFailure(
                    "Verification found a difference in table %s: shard %s has %d of the moving rows, and shard %s has %d%s. Nothing was handed over."
                            .formatted(
                                    table,
                                    run.move().source(),
                                    wanted.rows(),
                                    run.move().target(),
                                    found.rows(),
                                    found.rows() == wanted.rows() ? " with other values" : ""));
        }
    }

    private static String settings(Run run) {
        return "SET LOCAL " + run.pace().writeback() + "; SET LOCAL max_parallel_workers_per_gather = "
                + (run.pace().isThrottled() ? "0" : "DEFAULT");
    }

    private static Sum sum(Run run, Session shard, Table table) {
        String values = Column.join(
                table.columns(),
                column ->
                        "t." + column.sql() + (HASHED_AS_IS.contains(column.builtin()) ? "" : "::text COLLATE \"C\""));
        // A row's hash is linear in its columns. The second hash makes values that changed rows show in the sum.
        String query =
                "SELECT count(*), coalesce(sum(hashint8extended(hash_record_extended(ROW(%s), 0), 0)), 0) FROM %s t WHERE %s"
                        .formatted(values, table.sql(), run.mine(table));
        return shard.first(query, (row, n) -> new Sum(row.getLong(1), row.getString(2)))
                .orElseThrow();
    }
}
