package dev.ringshard.rebalancer.placement;

import dev.ringshard.ring.Range;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a measure is spread over a ring.
 *
 * @param stretches short ranges that cover the ring, each on one shard, with the load of all but the {@code keys} in them
 * @param keys the heaviest keys and the pinned ones, a token each
 * @param variance that of a sum of pieces, for each unit of load in it, if they were measured by a sample
 */
public record Load(Measure by, List<Piece> stretches, List<Piece> keys, double variance) {

    private static final int STRETCHES_PER_SHARD = 256;

    public Load(Measure by, List<Piece> stretches, List<Piece> keys) {
        this(by, stretches, keys, 0);
    }

    /** Something that moves as a whole. {@code key} is a single key's text, if that is known and may be shown. */
    public record Piece(Range range, double load, @Nullable String key) {

        @Override
        public String toString() {
            return "a load of " + load;
        }
    }

    /** Returns the load of a ring on which every token weighs the same. */
    public static Load even(Ring ring, int shards) {
        return new Load(
                Measure.BYTES,
                ring.rangesByShard().values().stream()
                        .flatMap(owned -> cut(owned, shards).stream())
                        .map(range -> new Piece(range, (double) range.size(), null))
                        .toList(),
                List.of());
    }

    /** Cuts ranges into stretches that are short enough to even out so many shards. None crosses a slot's end. */
    public static List<Range> cut(Ranges ranges, int shards) {
        long length = Range.RING_SIZE / Math.max(Slots.COUNT, Integer.highestOneBit(2 * shards * STRETCHES_PER_SHARD));
        List<Range> stretches = new ArrayList<>();
        for (Range range : ranges.list()) {
            for (long from = range.from(); from <= range.to(); ) {
                long to = Math.min(range.to(), from | (length - 1));
                stretches.add(new Range((int) from, (int) to));
                from = to + 1;
            }
        }
        return stretches;
    }

    public Stream<Piece> pieces() {
        return Stream.concat(stretches.stream(), keys.stream());
    }

    public double total() {
        return pieces().mapToDouble(Piece::load).sum();
    }
}
