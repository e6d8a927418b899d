package dev.ringshard.testkit;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** The superuser's SQL behind a server's standbys. It needs no program but the server itself. */
final class Replication {

    private static final Duration PATIENCE = Duration.ofMinutes(1);
    private static final Duration POLL = Duration.ofMillis(5);

    private final PostgresServer server;

    Replication(PostgresServer server) {
        this.server = server;
    }

    /** Runs {@code copy} during a base backup, and returns the label that the copied files need. */
    String backUp(Runnable copy) {
        set("wal_keep_size", "1GB");
        try (Connection connection = server.connectAsSuperuser("postgres")) {
            value(connection, "SELECT pg_backup_start('standby', true)");
            copy.run();
            return value(connection, "SELECT labelfile FROM pg_backup_stop(false)");
        } catch (SQLException e) {
            throw new TestkitException("Could not back up " + server, e);
        }
    }

    /** Returns the {@code primary_conninfo} of this server's standbys. */
    String address() {
        return "host=%s port=%d user=%s password=%s"
                .formatted(Loopback.ADDRESS, server.port(), Role.SUPERUSER.username(), Role.SUPERUSER.password());
    }

    /** Lets the application's role read the positions in {@code pg_stat_replication}. A standby inherits the grant. */
    void allowMonitoring() {
        if (value("SELECT pg_is_in_recovery()").equals("f")) {
            value("SET synchronous_commit = local; GRANT pg_read_all_stats TO " + Role.APP.username());
        }
    }

    void waitForAStandbyAtCommit() {
        set("synchronous_commit", "on");
        set("synchronous_standby_names", "*");
        await("SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')");
    }

    void follow(PostgresServer primary) {
        set("primary_conninfo", new Replication(primary).address());
    }

    void pause() {
        value("SELECT pg_wal_replay_pause()");
        await("SELECT pg_get_wal_replay_pause_state() = 'paused'");
    }

    void resume() {
        value("SELECT pg_wal_replay_resume()");
    }

    void awaitReplayOf(PostgresServer primary) {
        // A record of its own, flushed, so that the position is one at which a record ends.
        String position = new Replication(primary).value("""
                SET synchronous_commit = local; SELECT pg_logical_emit_message(true, 'ringshard-testkit', '')""");
        await("SELECT pg_last_wal_replay_lsn() >= '" + position + "'");
    }

    void promote() {
        value("SELECT pg_promote(false)");
        await("SELECT NOT pg_is_in_recovery()");
    }

    private void set(String name, String value) {
        value("ALTER SYSTEM SET %s = '%s'".formatted(name, value));
        value("SELECT pg_reload_conf()");
    }

    private void await(String condition) {
        long began = System.nanoTime();
        while (!value(condition).equals("t")) {
            if (System.nanoTime() - began > PATIENCE.toNanos()) {
                throw new TestkitException(server + " has waited a minute in vain for: " + condition);
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
    }

    private String value(String sql) {
        try (Connection connection = server.connectAsSuperuser("postgres")) {
            return value(connection, sql);
        } catch (SQLException e) {
            throw new TestkitException("SQL failed on " + server, e);
        }
    }

    /** Returns the first value that any of the statements gives, or nothing. */
    private static String value(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            if (!statement.execute(sql) && !statement.getMoreResults()) {
                return "";
            }
            ResultSet row = statement.getResultSet();
            row.next();
            return row.getString(1);
        }
    }
}
