package dev.ringshard.schema;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BlockAllocatorTest {

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void eachOfAHundredShardsGetsMillionsOfSerialValues(boolean addedOneAtATime) {
        Sequence serial = createSequence(Integer.MAX_VALUE);
        List<SequenceBlock> blocks = new ArrayList<>();
        for (int count = 1; count <= 100; count++) {
            blocks.add(allocateBlock(serial, blocks, addedOneAtATime ? count : 100));
        }

        assertThat(blocks)
                .allSatisfy(block -> assertThat(block.last() - block.first()).isGreaterThan(3_000_000));
        assertThat(blocks.getLast().last()).isLessThan((long) (0.7 * Integer.MAX_VALUE));
    }

    @Test
    void aSequenceWithNoKnownColumnLeavesTheIntegerRangeBeforeItsBlocksGetSmall() {
        Sequence standalone = createSequence(Long.MAX_VALUE);
        List<SequenceBlock> blocks = new ArrayList<>();
        for (int count = 0; count < 400; count++) {
            SequenceBlock block = allocateBlock(standalone, blocks, 3);
            assertThat(block.last() - block.first()).isGreaterThan(999_000);
            assertThat(blocks).allMatch(earlier -> earlier.last() < block.first());
            blocks.add(block);
        }

        assertThat(blocks.get(200).last()).isLessThan(Integer.MAX_VALUE);
        assertThat(blocks.getLast().first()).isGreaterThan(Integer.MAX_VALUE);
    }

    private static Sequence createSequence(long typeMax) {
        return new Sequence(1, "s", 1, 1, typeMax, 1, null, typeMax, typeMax, Integer.MAX_VALUE, null, List.of(), 1);
    }

    private static SequenceBlock allocateBlock(Sequence sequence, List<SequenceBlock> blocks, int shardCount) {
        return new BlockAllocator(sequence, blocks, null, 1, shardCount)
                .allocate("shard")
                .orElseThrow();
    }
}
