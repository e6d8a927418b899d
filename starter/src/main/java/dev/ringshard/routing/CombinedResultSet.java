package dev.ringshard.routing;

import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Several shards' rows as one result that is read forward. Each value is read from the shard's own result set. */
final class CombinedResultSet extends RoutedResultSet {
    private final List<Feed> feeds;
    private final RowOrder order;
    private final long limit;
    private final boolean empty;
    private long row;
    private boolean ended;

    /** It skips {@code offset} rows at once, and then gives {@code limit} at most. */
    CombinedResultSet(
            StatementState statement,
            List<Feed> feeds,
            RowOrder order,
            @Nullable ResultSetMetaData columns,
            long offset,
            long limit)
            throws SQLException {
        super(statement, feeds.getFirst().rows, columns);
        this.feeds = feeds;
        this.order = order;
        this.limit = limit;
        boolean found = limit > 0 && advance();
        for (long skipped = 0; found && skipped < offset; skipped++) {
            found = advance();
        }
        empty = !found;
    }

    private boolean advance() throws SQLException {
        Feed feed = order.next();
        rows = feed != null ? feed.rows : rows;
        return feed != null;
    }

    @Override
    public boolean next() throws SQLException {
        if (rows.isClosed()) {
            throw new SQLException("The result set is closed.", "55000");
        }
        if (!ended && (empty || row == limit || (row > 0 && !advance()))) {
            ended = true;
            for (Feed feed : feeds) {
                feed.finish();
            }
        }
        row += ended ? 0 : 1;
        return !ended;
    }

    @Override
    public void close() throws SQLException {
        discard();
        super.close();
    }

    /** Closes it without that being the application's doing. */
    void discard() throws SQLException {
        for (Feed feed : feeds) {
            feed.rows.close();
            feed.finish();
        }
    }

    @Override
    public int getRow() {
        return ended ? 0 : (int) row;
    }

    @Override
    public boolean isBeforeFirst() {
        return row == 0 && !empty;
    }

    @Override
    public boolean isFirst() {
        return row == 1 && !ended;
    }

    @Override
    public boolean isAfterLast() {
        return ended && !empty;
    }

    @Override
    public boolean isLast() throws SQLException {
        boolean last = row > 0 && !ended;
        for (int i = 0; last && row < limit && i < feeds.size(); i++) {
            last = !feeds.get(i).hasMore();
        }
        return last;
    }

    /** It would move a cursor's fetches to other rows than those that are timed. */
    @Override
    public void setFetchSize(int size) {}
}
