package dev.ringshard.routing;

import dev.ringshard.jdbc.UnresponsiveServerException;
import java.sql.ResultSet;
import java.sql.SQLException;

/** A shard's rows that are fetched as they are needed. Outside a transaction, the cursor has a link and a transaction of its own. */
final class CursorFeed extends Feed {
    private final Link link;
    private final Crew crew;
    private final int fetchSize;
    private int unread;

    CursorFeed(ResultSet rows, Link link, Crew crew, int fetchSize) {
        super(rows);
        this.link = link;
        this.crew = crew;
        this.fetchSize = fetchSize;
        this.unread = fetchSize;
    }

    @Override
    boolean next() throws SQLException {
        if (unread-- > 0) {
            return rows.next();
        }
        unread = fetchSize - 1;
        try {
            return crew.fetch(rows, link);
        } catch (SQLException e) {
            throw UnresponsiveServerException.translateStatementFailure(e);
        }
    }

    @Override
    void finish() {
        link.endLoan();
    }
}
