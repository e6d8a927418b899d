package dev.ringshard.routing;

import java.sql.SQLException;
import java.util.List;

/** Keeps routing's own work from leaving a mark on the application's transaction. Links outside one need nothing. */
final class Savepoints {
    private Savepoints() {}

    /** Afterwards the work's locks are released, and its failure has not failed the transaction. */
    static <T> T undoing(List<Link> links, Binding.Work<T> work) throws SQLException {
        return around(links, true, work);
    }

    /** Like {@link #undoing}, but only if the work fails. */
    static <T> T surviving(List<Link> links, Binding.Work<T> work) throws SQLException {
        return around(links, false, work);
    }

    private static <T> T around(List<Link> links, boolean undoes, Binding.Work<T> work) throws SQLException {
        onEach(links, "SAVEPOINT ringshard_own");
        String undo = "ROLLBACK TO SAVEPOINT ringshard_own";
        String release = "RELEASE SAVEPOINT ringshard_own";
        T result;
        try {
            result = work.run();
        } catch (SQLException | RuntimeException e) {
            try {
                // prepareThreshold=-1 parses a whole text first, and a failed transaction rejects RELEASE.
                onEach(links, undo);
                onEach(links, release);
            } catch (SQLException lost) {
                lost.addSuppressed(e);
                throw lost;
            }
            throw e;
        }
        onEach(links, undoes ? undo + "; " + release : release);
        return result;
    }

    private static void onEach(List<Link> links, String sql) throws SQLException {
        for (Link link : links) {
            if (link.inTransaction()) {
                Step.of(sql).run(link.connection);
            }
        }
    }
}
