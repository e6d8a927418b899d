package dev.ringshard.routing;

import java.sql.ResultSet;

/** The kind of result set that a statement was asked to give. */
record ResultKind(int type, int concurrency, int holdability) {

    static final ResultKind DEFAULT =
            new ResultKind(ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_READ_ONLY, ResultSet.CLOSE_CURSORS_AT_COMMIT);
}
