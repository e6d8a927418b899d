package dev.ringshard.routing;

import java.sql.ResultSet;
import java.sql.SQLException;

/** One shard's rows, on their way into a combined result. */
class Feed {
    final ResultSet rows;

    /** It stands on a row that has yet to be given out. */
    boolean ahead;

    Feed(ResultSet rows) {
        this.rows = rows;
    }

    boolean next() throws SQLException {
        return rows.next();
    }

    boolean hasMore() throws SQLException {
        return ahead || rows.isBeforeFirst() || (rows.getRow() > 0 && !rows.isLast());
    }

    /** No more rows are wanted. */
    void finish() throws SQLException {}
}
