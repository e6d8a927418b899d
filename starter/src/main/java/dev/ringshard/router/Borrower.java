package dev.ringshard.router;

import java.sql.SQLException;
import java.util.Map;

/** A routing connection, as the pools see it while it waits for a pooled connection. */
public interface Borrower {

    /** Throws if the borrower must stop waiting. Called only on the borrower's own thread. */
    void requireActive() throws SQLException;

    /** Returns whether another session waits for one of its locks. Called only on the borrower's own thread. */
    boolean blocksOtherSessions() throws SQLException;

    /** Returns the process id of its backend on each shard. Called on any thread, and may be slightly out of date. */
    Map<String, Integer> getBackendPids();
}
