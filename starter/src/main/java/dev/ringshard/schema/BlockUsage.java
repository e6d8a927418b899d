package dev.ringshard.schema;

import dev.ringshard.jdbc.Session;
import java.util.List;

/**
 * How much of its block a shard has used.
 *
 * @param confined the sequence's bounds are those of the block
 */
public record BlockUsage(SequenceBlock block, long lastValue, long step, boolean confined) {

    /** Reads the shard's position in each of its blocks. A sequence that has been dropped is left out. */
    public static List<BlockUsage> readAll(Session shard, List<SequenceBlock> currentBlocks) {
        List<SequenceBlock> blocks = currentBlocks.stream()
                .filter(block -> shard.shard().equals(block.shard()))
                .toList();
        return shard.list(
                """
                SELECT index - 1, coalesce(pg_sequence_last_value(seqrelid), seqmin), seqincrement, seqmin, seqmax
                FROM unnest(?::text[]) WITH ORDINALITY s(name, index) JOIN pg_sequence ON seqrelid = to_regclass(name)
                """,
                (row, n) -> {
                    SequenceBlock block = blocks.get(row.getInt(1));
                    return new BlockUsage(
                            block, row.getLong(2), row.getLong(3), block.hasBounds(row.getLong(4), row.getLong(5)));
                },
                (Object) blocks.stream().map(SequenceBlock::sequence).toArray(String[]::new));
    }

    public double getUsedFraction() {
        return block.getUsedFraction(lastValue, step);
    }

    public long getRemainingCount() {
        return block.last() - lastValue;
    }
}
