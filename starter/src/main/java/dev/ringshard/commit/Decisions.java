package dev.ringshard.commit;

import dev.ringshard.jdbc.Session;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Collection;
import java.util.UUID;

/**
 * The catalog's record of which transactions commit. A committer writes "commit" and anyone else writes "roll back",
 * under one primary key, so the first to write decides for all.
 */
final class Decisions {

    private static final String DECIDE = Prepared.HAND_BACK + "SELECT ringshard.decide(?, ?, ?); COMMIT";

    private final Session home;

    Decisions(Session home) {
        this.home = home;
    }

    /**
     * Commits the connection's transaction together with the decision. All goes in one message, so a committer that
     * freezes cannot keep a resolver waiting for the row.
     *
     * @param fresh the transaction has yet to begin, and so holds nothing of the application's
     */
    static void commit(Connection home, boolean fresh, GlobalId id, Collection<String> shards) throws SQLException {
        try (PreparedStatement decide =
                home.prepareStatement(fresh ? "SET TRANSACTION READ WRITE; " + DECIDE : DECIDE)) {
            decide.setObject(1, id.id());
            decide.setLong(2, id.began());
            decide.setObject(3, shards.toArray(String[]::new));
            decide.execute();
        }
    }

    /**
     * Decides to roll back, unless it is decided already. Returns whether the transaction commits. That is true only of
     * a transaction that is still prepared somewhere, since a finished one is forgotten.
     */
    boolean settle(GlobalId id) {
        return home.isTrue("""
                INSERT INTO ringshard.decision (id, began, commits) VALUES (?, ?, false)
                ON CONFLICT (id) DO UPDATE SET commits = decision.commits RETURNING commits
                """, id.id(), id.began());
    }

    /** Returns whether the transaction commits, and was prepared on any of the shards. */
    boolean commitsOnAny(GlobalId id, Collection<String> shards) {
        return home.isTrue(
                "SELECT shards && ?::text[] FROM ringshard.decision WHERE id = ?",
                shards.toArray(String[]::new),
                id.id());
    }

    /** Returns a mark for the decisions so far. Their transactions have been prepared wherever they ever will be. */
    String mark() {
        return home.strings("SELECT pg_current_snapshot()::text").getFirst();
    }

    /** Forgets decisions from before the mark, given what the shards have said since, and which have said nothing. */
    void prune(String mark, Collection<UUID> stillPrepared, Collection<String> silentShards) {
        home.call(
                "SELECT ringshard.prune_decisions(?::pg_snapshot, ?, ?)",
                mark,
                stillPrepared.toArray(UUID[]::new),
                silentShards.toArray(String[]::new));
    }
}
