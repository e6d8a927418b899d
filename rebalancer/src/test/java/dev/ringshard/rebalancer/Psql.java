package dev.ringshard.rebalancer;

import static org.awaitility.Awaitility.await;

import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.testkit.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** One connection straight to a shard, on which a test writes BEGIN and COMMIT itself. */
final class Psql implements AutoCloseable {

    private final Session session;
    final long pid;

    Psql(Connection connection) {
        session = new Session("psql", connection);
        pid = session.number("SELECT pg_backend_pid()");
    }

    static Psql to(Database database) {
        try {
            return new Psql(database.connect());
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    Psql run(String sql) {
        session.execute(sql);
        return this;
    }

    List<String> strings(String sql) {
        return session.strings(sql);
    }

    /** Runs SQL, and returns the SQLSTATE of its failure, or "ok". */
    String outcomeOf(String sql) {
        try {
            run(sql);
            return "ok";
        } catch (ShardException e) {
            return e.sqlState();
        }
    }

    CompletableFuture<String> start(String sql) {
        return CompletableFuture.supplyAsync(() -> outcomeOf(sql), Threads.named("psql"))
                .orTimeout(30, TimeUnit.SECONDS);
    }

    /** Waits until so many sessions of this database are waiting for a lock. */
    void awaitBlocked(int sessions) {
        await().pollInterval(Duration.ofMillis(5)).until(() -> session.number("""
                SELECT count(DISTINCT pid) FROM pg_locks WHERE NOT granted AND pid IN (
                    SELECT pid FROM pg_locks WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()))
                """) >= sessions);
    }

    @Override
    public void close() {
        session.close();
    }
}
