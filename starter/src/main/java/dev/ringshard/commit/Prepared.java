package dev.ringshard.commit;

import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** A transaction that is prepared on one shard, and the statements that make, find and end one. */
record Prepared(GlobalId id, Duration age) {

    /**
     * Ends the application's part of a transaction. Its deferred triggers run under the role that it has set. What
     * follows runs under the configured one, since only the role that prepared a transaction may end it.
     */
    static final String HAND_BACK = "SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL role TO DEFAULT; ";

    /**
     * A promotion that lost a branch's PREPARE, or its COMMIT PREPARED, would undo half of a transaction. The setting is
     * the session's, since the latter runs outside any transaction.
     */
    private static final String REACH_STANDBY = """
            SELECT pg_catalog.set_config('synchronous_commit', 'on', false)
            WHERE pg_catalog.current_setting('synchronous_standby_names') <> ''
              AND pg_catalog.current_setting('synchronous_commit') IN ('off', 'local');
            """;

    private static final String NO_SUCH_TRANSACTION = "42704";
    private static final String NOT_ITS_OWNER = "42501";

    /** PostgreSQL flushes this, and COMMIT PREPARED too, whatever {@code synchronous_commit} says. */
    static void prepare(Connection shard, String gid) throws SQLException {
        execute(shard, HAND_BACK + REACH_STANDBY + "PREPARE TRANSACTION " + Sql.literal(gid));
    }

    /** Commits or rolls back, on a connection in autocommit mode. Returns false if it is not prepared, or no longer. */
    static boolean end(Connection shard, String gid, boolean commit) throws SQLException {
        String end = (commit ? "COMMIT" : "ROLLBACK") + " PREPARED " + Sql.literal(gid);
        try {
            return endIfThere(shard, end);
        } catch (SQLException e) {
            if (!NOT_ITS_OWNER.equals(e.getSQLState())) {
                throw e;
            }
            return endAsOwner(shard, gid, end);
        }
    }

    /** Returns the cluster's prepared transactions in this database. */
    static List<Prepared> on(Session shard, UUID cluster) {
        return shard
                .list(
                        "SELECT gid, (extract(epoch FROM clock_timestamp() - prepared) * 1000)::bigint FROM pg_prepared_xacts WHERE database = current_database()",
                        (row, n) -> {
                            // A clock that was set back must not make it young for that long.
                            Duration age = Duration.ofMillis(row.getLong(2)).abs();
                            return GlobalId.parse(row.getString(1), cluster, shard.shard())
                                    .map(id -> new Prepared(id, age));
                        })
                .stream()
                .flatMap(Optional::stream)
                .toList();
    }

    private static boolean endAsOwner(Connection shard, String gid, String end) throws SQLException {
        String owner;
        String role;
        try (Statement statement = shard.createStatement();
                ResultSet row = statement.executeQuery(
                        "SELECT owner, current_user FROM pg_catalog.pg_prepared_xacts WHERE gid = "
                                + Sql.literal(gid))) {
            if (!row.next()) {
                return false;
            }
            owner = row.getString(1);
            role = row.getString(2);
        }
        execute(shard, "SET ROLE " + Sql.name(owner));
        try {
            return endIfThere(shard, end);
        } finally {
            execute(shard, "SET ROLE " + Sql.name(role));
        }
    }

    private static boolean endIfThere(Connection shard, String end) throws SQLException {
        try {
            execute(shard, end);
            return true;
        } catch (SQLException e) {
            if (!NO_SUCH_TRANSACTION.equals(e.getSQLState())) {
                throw e;
            }
            return false;
        }
    }

    private static void execute(Connection shard, String sql) throws SQLException {
        try (Statement statement = shard.createStatement()) {
            statement.execute(sql);
        }
    }
}
