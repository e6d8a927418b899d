package dev.ringshard.routing;

import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Decides from which feed each row of a combined result comes. */
interface RowOrder {
    /** Returns the feed that stands on the next row, or null after the last. */
    @Nullable
    Feed next() throws SQLException;

    /** Each feed's rows follow those of the one before. */
    static RowOrder oneAfterAnother(List<Feed> feeds) {
        Deque<Feed> left = new ArrayDeque<>(feeds);
        return () -> {
            while (!left.isEmpty() && !left.getFirst().next()) {
                left.removeFirst();
            }
            return left.peekFirst();
        };
    }

    /** {@code turns} gives the place of each row's feed. Any rows beyond those follow at the end. */
    static RowOrder inTurns(List<Feed> feeds, IntStream turns) {
        PrimitiveIterator.OfInt turn = turns.iterator();
        RowOrder rest = oneAfterAnother(feeds);
        return () -> {
            while (turn.hasNext()) {
                Feed feed = feeds.get(turn.nextInt());
                if (feed.next()) {
                    return feed;
                }
            }
            return rest.next();
        };
    }
}
