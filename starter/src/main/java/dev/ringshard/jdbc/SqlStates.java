package dev.ringshard.jdbc;

import java.sql.SQLException;
import java.util.Objects;

/** What a failure's SQLSTATE says. */
public final class SqlStates {
    public static final String CANCELLED = "57014";

    private SqlStates() {}

    /** Returns the SQLSTATE, which is empty if the failure has none. */
    public static String of(SQLException failure) {
        return Objects.requireNonNullElse(failure.getSQLState(), "");
    }

    public static boolean isCancellation(SQLException failure) {
        return CANCELLED.equals(failure.getSQLState());
    }

    /** Returns whether the connection or its server is gone, in which case the work may have been done all the same. */
    public static boolean isLoss(SQLException failure) {
        String state = failure.getSQLState();
        return state == null || state.startsWith("08") || state.startsWith("57P");
    }
}
