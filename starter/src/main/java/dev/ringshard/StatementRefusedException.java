package dev.ringshard;

import java.sql.SQLNonTransientException;

/** A statement cannot be run correctly on a sharded database, so it was not run. The message names the cure. */
public final class StatementRefusedException extends SQLNonTransientException {

    public static final String SQL_STATE = "RS000";

    private static final long serialVersionUID = 1;

    public StatementRefusedException(String message) {
        super(message, SQL_STATE);
    }
}
