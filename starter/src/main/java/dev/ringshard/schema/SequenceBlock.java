package dev.ringshard.schema;

import dev.ringshard.jdbc.Session;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A range of one sequence's values, as the catalog records it.
 *
 * @param shard null once no shard generates values in it. The row stays, because stored rows may still have its values
 * @param declaredMax the application's own MAXVALUE, if any
 */
public record SequenceBlock(
        String sequence,
        @Nullable String shard,
        long first,
        long last,
        @Nullable Long declaredMax) {

    /** A block is replaced when this fraction of it is used. */
    public static final double RENEWAL_THRESHOLD = 0.75;

    /** Returns the block that each shard uses now, for each sequence. */
    public static List<SequenceBlock> readCurrent(Session home) {
        return readCurrent(home, "shard IS NOT NULL");
    }

    /** Older releases left a replaced block assigned to its shard, so the highest one counts. */
    static List<SequenceBlock> readCurrent(Session home, String condition, Object... arguments) {
        return read(
                home,
                "SELECT DISTINCT ON (sequence_name, shard) * FROM ringshard.sequence_block WHERE " + condition
                        + " ORDER BY sequence_name, shard, first_value DESC",
                arguments);
    }

    /** Returns all blocks of a sequence, the lowest first. */
    static List<SequenceBlock> readAll(Session home, String sequence) {
        return read(
                home, "SELECT * FROM ringshard.sequence_block WHERE sequence_name = ? ORDER BY first_value", sequence);
    }

    private static List<SequenceBlock> read(Session home, String query, Object... arguments) {
        return home.list(
                query,
                (row, n) -> new SequenceBlock(
                        row.getString("sequence_name"),
                        row.getString("shard"),
                        row.getLong("first_value"),
                        row.getLong("last_value"),
                        row.getObject("declared_max", Long.class)),
                arguments);
    }

    /** Makes this its shard's only current block of the sequence. The caller then raises the catalog's revision. */
    void save(Session home) {
        home.call("""
                UPDATE ringshard.sequence_block SET shard = nullif(shard, ?), declared_max = ?::int8 WHERE sequence_name = ?;
                INSERT INTO ringshard.sequence_block VALUES (?, ?, ?, ?, ?::int8)
                ON CONFLICT (sequence_name, first_value) DO UPDATE SET shard = excluded.shard, last_value = excluded.last_value
                """, shard, declaredMax, sequence, sequence, shard, first, last, declaredMax);
    }

    boolean contains(long value) {
        return first <= value && value <= last;
    }

    public boolean hasBounds(long min, long max) {
        return first == min && last == max;
    }

    /** Returns a fraction from 0 to 1, which is 1 exactly when the next nextval fails. */
    public double getUsedFraction(long lastValue, long step) {
        return lastValue > last - step ? 1 : Math.max(0, ((double) lastValue - first) / ((double) last - first));
    }
}
