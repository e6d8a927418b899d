package dev.ringshard.jdbc;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.PreparedStatementSetter;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** One unpooled connection to a shard, for one thread at a time. Every failure is a {@link ShardException}. */
public final class Session implements AutoCloseable {

    private static final Duration POLITE_LIMIT = Duration.ofMinutes(5);

    private final String shard;
    private final Connection connection;
    private final JdbcTemplate jdbc;

    /** Null if the session has its connection to itself. */
    private final @Nullable Access access;

    /** A session's use of a {@link SharedConnection}. */
    interface Access {
        /** Runs {@code work} while no other session uses the connection. It is reentrant. */
        <T extends @Nullable Object> T runExclusively(Supplier<T> work);

        void setNetworkTimeout(Duration networkTimeout);

        void close();
    }

    public Session(String shard, Connection connection) {
        this(shard, connection, null);
    }

    Session(String shard, Connection connection, @Nullable Access access) {
        this.shard = shard;
        this.access = access;
        this.connection = connection;
        this.jdbc = new JdbcTemplate(new SingleConnectionDataSource(connection, true) {
            @Override
            public Connection getConnection() {
                // Spring's own check would report a lost connection without the SQLSTATE that says to try again.
                return connection;
            }
        });
        jdbc.setExceptionTranslator((task, sql, e) -> new ShardException(shard, e));
    }

    /** JDBC work that the other methods do not cover. */
    public interface Work<T> {
        T on(Connection connection) throws SQLException;
    }

    public String shard() {
        return shard;
    }

    public <T> T jdbc(Work<T> work) {
        return runExclusively(() -> {
            try {
                return work.on(connection);
            } catch (SQLException e) {
                throw new ShardException(shard, e);
            }
        });
    }

    private <T extends @Nullable Object> T runExclusively(Supplier<T> work) {
        return access == null ? work.get() : access.runExclusively(work);
    }

    /** Makes a server that stays silent for this long a failure. */
    public void limitWaitsTo(Duration limit) {
        if (access != null) {
            access.setNetworkTimeout(limit);
            return;
        }
        jdbc(open -> {
            open.setNetworkTimeout(Runnable::run, (int) limit.toMillis());
            return true;
        });
    }

    /** Waits for a notification on a channel that this session listens to. Returns whether one came. */
    public boolean awaitNotification(Duration limit) {
        return jdbc(open ->
                open.unwrap(PGConnection.class).getNotifications((int) Math.max(1, limit.toMillis())).length > 0);
    }

    /** Runs one or more statements without parameters, and ignores their results. */
    public void execute(String sql) {
        runExclusively(() -> {
            jdbc.execute(sql);
            return true;
        });
    }

    /** Runs a statement with parameters, and ignores its result. */
    public void call(String sql, @Nullable Object... arguments) {
        runExclusively(() -> jdbc.execute(sql, (PreparedStatement statement) -> {
            binding(arguments).setValues(statement);
            return statement.execute();
        }));
    }

    public int update(String sql, @Nullable Object... arguments) {
        return runExclusively(() -> jdbc.update(sql, binding(arguments)));
    }

    /** Sends statements without parameters in one round trip, and returns the number of rows that each changed. */
    public List<Long> updateAll(Collection<String> statements) {
        return jdbc(open -> {
            try (Statement statement = open.createStatement()) {
                statement.execute(String.join("; ", statements));
                List<Long> counts = new ArrayList<>();
                while (counts.size() < statements.size()) {
                    counts.add(statement.getLargeUpdateCount());
                    statement.getMoreResults();
                }
                return counts;
            }
        });
    }

    public <T> List<T> list(String sql, RowMapper<T> mapper, @Nullable Object... arguments) {
        return runExclusively(() -> jdbc.query(sql, binding(arguments), mapper));
    }

    public <T> Optional<T> first(String sql, RowMapper<T> mapper, @Nullable Object... arguments) {
        return list(sql, mapper, arguments).stream().findFirst();
    }

    public List<String> strings(String sql, @Nullable Object... arguments) {
        return list(sql, (row, n) -> row.getString(1), arguments);
    }

    public long number(String sql, @Nullable Object... arguments) {
        return first(sql, (row, n) -> row.getLong(1), arguments).orElseThrow();
    }

    /** Returns whether the query gives a row whose first column is true. */
    public boolean isTrue(String sql, @Nullable Object... arguments) {
        return first(sql, (row, n) -> row.getBoolean(1), arguments).orElse(false);
    }

    /** Returns whether a query gives a row. It has no parameters, so a question mark in it is an operator. */
    public boolean hasRow(String sql) {
        return runExclusively(() -> Boolean.TRUE.equals(jdbc.query(sql, ResultSet::next)));
    }

    /** Runs {@code work} in a transaction, which starts with the SQL in {@code opening}. */
    public <T> T transaction(String opening, Supplier<T> work) {
        return runExclusively(() -> runTransaction(opening, work));
    }

    private <T> T runTransaction(String opening, Supplier<T> work) {
        try {
            connection.setAutoCommit(false);
            try {
                if (!opening.isEmpty()) {
                    execute(opening);
                }
                T result = work.get();
                connection.setAutoCommit(true); // Commits.
                return result;
            } catch (RuntimeException | SQLException | Error e) {
                abandon(e);
                throw e;
            }
        } catch (SQLException e) {
            throw new ShardException(shard, e);
        }
    }

    public void transaction(String opening, Runnable work) {
        transaction(opening, () -> {
            work.run();
            return true;
        });
    }

    /**
     * Runs DDL whose locks would stop traffic while it queued behind a long transaction. It queues only briefly, and
     * tries again.
     */
    public void politely(Runnable work) {
        long started = System.nanoTime();
        for (int attempt = 1; ; attempt++) {
            try {
                // Autovacuum gives way only to a lock that has waited for deadlock_timeout, 1 s by default.
                transaction("SET LOCAL lock_timeout = " + (attempt % 20 == 0 ? 1500 : 50), work);
                return;
            } catch (ShardException e) {
                if (!e.isLockTimeout() || System.nanoTime() - started > POLITE_LIMIT.toNanos()) {
                    throw e;
                }
                Pause.sleep(Duration.ofMillis(200));
            }
        }
    }

    /** Spring's own setter logs each value at TRACE, and some are users' keys. */
    private static PreparedStatementSetter binding(@Nullable Object[] arguments) {
        return statement -> {
            for (int i = 0; i < arguments.length; i++) {
                statement.setObject(i + 1, arguments[i]);
            }
        };
    }

    private void abandon(Throwable cause) {
        try {
            connection.rollback();
            connection.setAutoCommit(true);
        } catch (SQLException e) {
            cause.addSuppressed(e);
            close();
        }
    }

    /** Cuts the connection at once, from any thread. A shared connection stays open for its other sessions. */
    @Override
    public void close() {
        if (access != null) {
            access.close();
            return;
        }
        jdbc(open -> {
            open.abort(Runnable::run);
            return true;
        });
    }
}
