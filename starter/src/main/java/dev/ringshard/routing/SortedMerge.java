package dev.ringshard.routing;

import dev.ringshard.fanout.Program;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.PriorityQueue;
import org.jspecify.annotations.Nullable;

/** Merges feeds that are each in one order. */
final class SortedMerge implements RowOrder {
    private record Head(int place, Feed feed, List<@Nullable Object> values) {}

    private final List<Program.Order> order;
    private final PriorityQueue<Head> heads = new PriorityQueue<>(this::compare);
    private @Nullable Head current;

    SortedMerge(List<Feed> feeds, List<Program.Order> order) throws SQLException {
        this.order = order;
        for (int i = 0; i < feeds.size(); i++) {
            advance(new Head(i, feeds.get(i), new ArrayList<>(order.size())));
        }
    }

    @Override
    public @Nullable Feed next() throws SQLException {
        if (current != null) {
            advance(current);
        }
        current = heads.poll();
        if (current == null) {
            return null;
        }
        current.feed().ahead = false;
        return current.feed();
    }

    private void advance(Head head) throws SQLException {
        if (head.feed().next()) {
            head.values().clear();
            for (Program.Order key : order) {
                head.values().add(key.type().read(head.feed().rows, key.column()));
            }
            head.feed().ahead = true;
            heads.add(head);
        }
    }

    private int compare(Head one, Head other) {
        for (int i = 0; i < order.size(); i++) {
            int result =
                    order.get(i).compare(one.values().get(i), other.values().get(i));
            if (result != 0) {
                return result;
            }
        }
        return Integer.compare(one.place(), other.place());
    }
}
