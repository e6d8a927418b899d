package dev.ringshard.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;

/** One server of a {@link PostgresCluster}. It is safe for use by several threads. */
public final class PostgresServer {

    private static final AtomicInteger DATABASES = new AtomicInteger();
    private static final Pattern NAMES_TEMPLATE = Pattern.compile("(?i)\\btemplate\\b");

    private final ServerProcess process;
    private final int port;
    private final Replication replication = new Replication(this);
    private final List<PostgresServer> standbys = new ArrayList<>();
    private boolean destroyed;

    private PostgresServer(ServerProcess process) {
        this.process = process;
        this.port = process.port();
    }

    /** Creates the application's role, and destroys the process if that fails. */
    static PostgresServer on(ServerProcess process, boolean quickLogins) {
        PostgresServer server = new PostgresServer(process);
        try {
            server.administer("""
                    CREATE ROLE %1$s LOGIN PASSWORD '%2$s';
                    GRANT SET ON PARAMETER session_replication_role TO %1$s
                    """.formatted(Role.APP.username(), Role.APP.password()));
            if (quickLogins) {
                server.administer(Role.APP.quickLogin() + "; " + Role.SUPERUSER.quickLogin());
            }
            return server;
        } catch (RuntimeException e) {
            process.destroy();
            throw e;
        }
    }

    /** Returns the port on 127.0.0.1, which a restart does not change. */
    public int port() {
        return port;
    }

    /** Sends SIGKILL to the postmaster and its backends. Does nothing if the server is down. */
    public synchronized void kill() {
        if (!destroyed) {
            process.kill();
        }
    }

    /**
     * Sends SIGSTOP to the postmaster and its children. Connections stay open and the kernel accepts new ones, but none
     * gets a response until {@link #thaw}. A frozen server can be killed, restarted or closed. Does nothing if the
     * server is down.
     */
    public synchronized void freeze() {
        if (!destroyed) {
            process.freeze();
        }
    }

    /** Sends SIGCONT to the processes that {@link #freeze} stopped. Does nothing if the server is down or not frozen. */
    public synchronized void thaw() {
        if (!destroyed) {
            process.thaw();
        }
    }

    /**
     * Starts the server again on the same data and port, and waits until it accepts connections. A running server is
     * killed first.
     */
    public synchronized void restart() {
        if (destroyed) {
            throw new IllegalStateException("The cluster is closed, and its data is gone. Start a new one.");
        }
        process.kill();
        process.recover();
    }

    /** Creates an empty UTF8 database whose name is unique in this JVM. */
    public Database createDatabase() {
        return createDatabase("test_" + DATABASES.incrementAndGet());
    }

    /** Creates an empty UTF8 database. */
    public Database createDatabase(String name) {
        return createDatabase(name, "");
    }

    /** Creates a database with options of {@code CREATE DATABASE}, such as {@code ENCODING 'LATIN1'}. */
    public Database createDatabase(String name, String options) {
        // Only template0 allows another encoding or locale.
        String template = NAMES_TEMPLATE.matcher(options).find() ? "" : "TEMPLATE template0";
        administer("CREATE DATABASE \"%s\" OWNER %s %s %s"
                .formatted(name.replace("\"", "\"\""), Role.APP.username(), template, options));
        return database(name, Role.APP);
    }

    /** Opens a connection as {@code postgres}, which the caller closes. */
    public Connection connectAsSuperuser(String database) {
        Database target = database(database, Role.SUPERUSER);
        try {
            return target.connect();
        } catch (SQLException e) {
            throw new TestkitException("Could not connect to " + target, e);
        }
    }

    /** Starts an asynchronous streaming standby with all of this server's databases. It ends with the cluster. */
    public synchronized PostgresServer startStandby() {
        replication.allowMonitoring();
        PostgresServer standby = new PostgresServer(process.startStandby(replication));
        standbys.add(standby);
        return standby;
    }

    /** Like {@link #startStandby}, and from now on every commit here waits until one of the standbys has it. */
    public PostgresServer startSynchronousStandby() {
        PostgresServer standby = startStandby();
        replication.waitForAStandbyAtCommit();
        return standby;
    }

    /** Takes a base backup with all that has been committed. It is a standby that is down, and ends with the cluster. */
    public PostgresServer takeBackup() {
        PostgresServer backup = startStandby();
        backup.awaitReplayOf(this);
        backup.kill();
        return backup;
    }

    /** Kills this server, and starts it on the same port with the data of {@code backup}, from {@link #takeBackup}. */
    public synchronized void restore(PostgresServer backup) {
        kill();
        process.replaceData(backup.process);
        restart();
    }

    /** Starts an independent primary on another port, from a base backup of this server. It ends with the cluster. */
    public PostgresServer startCopy() {
        PostgresServer copy = startStandby();
        copy.awaitReplayOf(this);
        copy.promote();
        return copy;
    }

    /** Returns this server's copy of a database of its primary, or of its standby. */
    public Database copyOf(Database database) {
        return database(database.name(), Role.APP);
    }

    /** Returns a JDBC URL that names this server and then the others, for a database that they all have. */
    public String urlWith(Database database, PostgresServer... others) {
        StringBuilder hosts = new StringBuilder(":" + port);
        for (PostgresServer other : others) {
            hosts.append("," + Loopback.ADDRESS + ":" + other.port);
        }
        return copyOf(database).url().replace(":" + port + "/", hosts + "/");
    }

    /** Waits until this standby shows all that the primary has committed so far. */
    public void awaitReplayOf(PostgresServer primary) {
        replication.awaitReplayOf(primary);
    }

    /** Returns once this standby has stopped replaying. It still receives WAL, and answers queries. */
    public void pauseReplay() {
        replication.pause();
    }

    public void resumeReplay() {
        replication.resume();
    }

    /** Makes this standby a primary, and waits until it takes writes. Kill its primary first. */
    public void promote() {
        replication.promote();
    }

    /** Makes this standby stream from another server, such as a promoted one. */
    public void follow(PostgresServer primary) {
        replication.follow(primary);
    }

    /** Stops a standby, backup or copy and deletes its data, without waiting for the end of the cluster. */
    public void discard() {
        destroy();
    }

    synchronized void destroy() {
        if (!destroyed) {
            destroyed = true;
            standbys.forEach(PostgresServer::destroy);
            process.destroy();
        }
    }

    private void administer(String sql) {
        database("postgres", Role.SUPERUSER).execute(sql);
    }

    private Database database(String name, Role role) {
        String url = "jdbc:postgresql://" + Loopback.ADDRESS + ":" + port + "/" + URLEncoder.encode(name, UTF_8);
        return new Database(name, url, role.username(), role.password());
    }

    @Override
    public String toString() {
        return "PostgreSQL on " + Loopback.ADDRESS + ":" + port;
    }
}
