package dev.ringshard.schema;

import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Computes the bounds of one sequence's blocks. It uses the lowest ceiling that has room below it: the one that fits every
 * column that may store the values, then 2^53, then the sequence's own.
 *
 * @param allocated all blocks that the sequence has had, on any shard
 * @param position the sequence's position on the shard that the block is for
 */
record BlockAllocator(
        Sequence sequence,
        List<SequenceBlock> allocated,
        @Nullable Long declaredMax,
        long position,
        int shardCount) {

    private static final long MAX_BLOCK_SIZE = 1_000_000_000_000L;

    /** So many calls of nextval outlast the interval between two checks for renewal. */
    private static final long PREFERRED_CALL_COUNT = 1_000_000;

    /** Larger numbers lose digits in JavaScript. */
    private static final long MAX_SAFE_INTEGER = (1L << 53) - 1;

    /** Returns a block of values that no shard has had, if there is room for one. */
    Optional<SequenceBlock> allocate(String shard) {
        return LongStream.of(sequence.preferredMax(), MAX_SAFE_INTEGER, Long.MAX_VALUE)
                .mapToObj(ceiling -> allocateBelow(ceiling, shard))
                .flatMap(Optional::stream)
                .findFirst();
    }

    /** Returns a shortened or a new block in place of one whose values overflow a column, if there is room. */
    Optional<SequenceBlock> fitToColumns(SequenceBlock block, String shard) {
        return LongStream.of(sequence.preferredMax(), sequence.columnMax())
                .filter(ceiling -> block.last() > ceiling)
                .mapToObj(ceiling -> position > ceiling
                        ? allocateBelow(ceiling, shard)
                        : createBlock(shard, block.first(), position, ceiling))
                .flatMap(Optional::stream)
                .findFirst();
    }

    /** Returns the fraction of the values that the sequence may ever give which blocks have taken. */
    double getAllocatedFraction() {
        long ceiling = getHardCeiling();
        return Math.clamp((double) findHighestBelow(ceiling) / ceiling, 0, 1);
    }

    private Optional<SequenceBlock> allocateBelow(long ceiling, String shard) {
        if (allocated.isEmpty()) {
            return createBlock(shard, sequence.lastValue() == null ? sequence.min() : position, position, ceiling);
        }
        long highest = findHighestBelow(Math.min(ceiling, getHardCeiling()));
        return createBlock(shard, highest + getGap(), highest, ceiling);
    }

    /** The values below the lowest block were generated before the sequence was split. */
    private long findHighestBelow(long ceiling) {
        return allocated.stream()
                .filter(block -> block.first() <= ceiling)
                .mapToLong(SequenceBlock::last)
                .max()
                .orElse(ceiling);
    }

    /** The share of the room shrinks with the number of shards, so that a late shard still gets a large block. */
    private Optional<SequenceBlock> createBlock(String shard, long first, long highestUsed, long ceiling) {
        long hardCeiling = getHardCeiling();
        double room = (double) Math.min(ceiling, hardCeiling) - highestUsed;
        double preferredSize = Math.max(room / 64, (double) PREFERRED_CALL_COUNT * sequence.step());
        long size = (long) Math.min(Math.min(MAX_BLOCK_SIZE, preferredSize), room / Math.max(16, 2 * shardCount));
        // A small block would soon run out, so a higher ceiling is used before it comes to that.
        boolean tooSmall = ceiling < hardCeiling && size < Math.min(PREFERRED_CALL_COUNT, ceiling / 256);
        return tooSmall || size <= 2 * getGap()
                ? Optional.empty()
                : Optional.of(new SequenceBlock(sequence.name(), shard, first, highestUsed + size, declaredMax));
    }

    private long getHardCeiling() {
        return Math.min(declaredMax == null ? sequence.typeMax() : declaredMax, sequence.columnMax());
    }

    /** Hibernate's pooled optimizers use up to one increment of values on either side of what nextval gives. */
    private long getGap() {
        return 2 * sequence.step();
    }
}
