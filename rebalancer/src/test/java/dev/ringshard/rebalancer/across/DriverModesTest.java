package dev.ringshard.rebalancer.across;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.ringshard.rebalancer.Instance;
import java.sql.Array;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Statements across shards give one database's results under the driver's settings. */
class DriverModesTest {

    private interface Script {
        void run(Transcript transcript) throws SQLException;
    }

    private interface Action {
        Object run() throws SQLException;
    }

    /** The results of a script's calls on one connection. */
    private record Transcript(Connection connection, List<String> lines) {

        void addResult(String label, Action action) {
            try {
                lines.add(label + " -> " + action.run());
            } catch (SQLException e) {
                lines.add(label + " -> SQLSTATE " + e.getSQLState());
            }
        }

        void executePrepared(String sql, Object... parameters) {
            addResult(sql, () -> {
                try (PreparedStatement statement = connection.prepareStatement(sql)) {
                    for (int i = 0; i < parameters.length; i++) {
                        statement.setObject(i + 1, parameters[i]);
                    }
                    return statement.execute()
                            ? readRows(statement.getResultSet(), ResultSet::getObject)
                            : statement.getUpdateCount();
                }
            });
        }

        void executeBatch(String sql, long... keys) {
            addResult(sql, () -> {
                try (PreparedStatement statement = connection.prepareStatement(sql)) {
                    for (long key : keys) {
                        statement.setLong(1, key);
                        statement.addBatch();
                    }
                    // reWriteBatchedInserts gives SUCCESS_NO_INFO for the entries that it merges.
                    return Arrays.stream(statement.executeBatch())
                            .map(count -> count == Statement.SUCCESS_NO_INFO ? 1 : count)
                            .boxed()
                            .toList();
                }
            });
        }

        void commit() {
            addResult("commit", () -> {
                connection.commit();
                return "returned";
            });
        }
    }

    private interface ColumnReader {
        Object read(ResultSet rows, int column) throws SQLException;
    }

    private static final String ALL_ROWS = "SELECT id, balance, name FROM accounts ORDER BY id";

    private static TwinCluster twins;

    @BeforeAll
    static void startCluster() {
        twins = new TwinCluster();
    }

    @AfterAll
    static void stopCluster() throws Exception {
        twins.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "preferQueryMode=simple",
                "preferQueryMode=extendedForPrepared&prepareThreshold=0&reWriteBatchedInserts=true",
                "preferQueryMode=extendedCacheEverything&prepareThreshold=1&autosave=conservative",
                "prepareThreshold=-1&defaultRowFetchSize=1",
                "binaryTransfer=false&stringtype=unspecified&options=-c%20extra_float_digits=0%20-c%20array_nulls=off",
                "autosave=always",
                "autosave=always&cleanupSavepoints=true&preferQueryMode=simple"
            })
    void readsWritesAndErrorsMatchOneDatabase(String urlParameters) throws SQLException {
        assertSameTranscript(urlParameters, transcript -> {
            runStatements(transcript);
            transcript.connection().setAutoCommit(false);
            runStatements(transcript);
            transcript.commit();
            runFailingStatements(transcript);
        });
    }

    private static void runStatements(Transcript transcript) {
        transcript.executePrepared("UPDATE accounts SET balance = balance + ? WHERE name <> ?", 1, "name 1");
        transcript.executePrepared("SELECT id, opened FROM accounts WHERE id > ? ORDER BY rate DESC LIMIT ?", 3, 12);
        transcript.executePrepared("SELECT name, count(*), max(rate) FROM accounts GROUP BY name ORDER BY name");
        transcript.executePrepared("SELECT id, currency, rate FROM accounts ORDER BY name, id LIMIT 9 FOR UPDATE");
        transcript.executePrepared("SELECT id FROM accounts ORDER BY id LIMIT 4 FOR UPDATE SKIP LOCKED");
        transcript.executePrepared("SELECT balance / ?, count(*) FROM accounts GROUP BY balance / ? ORDER BY 1", 9, 9);
        transcript.executePrepared("SELECT id FROM accounts WHERE number = ?", 6);
        transcript.executePrepared(
                "INSERT INTO accounts (id, name) VALUES (?, 'a'), (?, 'b'), (?, 'c') RETURNING id", 101L, 102L, 103L);
        transcript.executePrepared("INSERT INTO accounts (id, name) SELECT id + 200, name FROM accounts WHERE id < 9");
        transcript.executeBatch("INSERT INTO accounts (id) VALUES (?)", 301, 302, 303, 304, 305, 306, 307);
        transcript.executeBatch("UPDATE accounts SET balance = 1 WHERE id > ?", 100, 300);
        transcript.executePrepared("INSERT INTO currencies VALUES (?)", "CHF");
        transcript.executePrepared("DELETE FROM currencies WHERE code = 'CHF'");
        transcript.executePrepared(ALL_ROWS);
        transcript.executePrepared("DELETE FROM accounts WHERE id IN (SELECT id FROM accounts ORDER BY id OFFSET 30)");
    }

    /** With autosave=always each transaction commits its updates of key 1. Otherwise the error aborts it. */
    private static void runFailingStatements(Transcript transcript) throws SQLException {
        List<Runnable> failures = List.of(
                () -> transcript.executePrepared("UPDATE accounts SET balance = balance + 1 / (id - 2)"),
                () -> transcript.executePrepared("UPDATE accounts SET balance = balance + 1 / (id - 6)"),
                () -> transcript.executeBatch("INSERT INTO accounts (id) VALUES (?)", 401, 402, 403, 404, 6),
                () -> transcript.executePrepared("DELETE FROM currencies"),
                () -> transcript.executePrepared("SELECT missing FROM accounts"),
                () -> transcript.executePrepared("SELECT id FROM accounts ORDER BY id LIMIT ?", -1));
        for (Runnable failure : failures) {
            Savepoint savepoint = transcript.connection().setSavepoint();
            failure.run();
            transcript.connection().rollback(savepoint);
            transcript.executePrepared("UPDATE accounts SET balance = balance + 1 WHERE id = 1");
            failure.run();
            transcript.executePrepared("UPDATE accounts SET balance = balance + 1 WHERE id = 1");
            transcript.commit();
            transcript.executePrepared(ALL_ROWS);
            transcript.executePrepared("SELECT code FROM currencies ORDER BY 1");
        }
    }

    @Test
    void textOfAPlainStatementNeverChanges() throws SQLException {
        List<String> queries = List.of(
                "SELECT rate, ARRAY[id] FROM accounts ORDER BY id",
                "SELECT rate, int8send(id) FROM accounts ORDER BY name, id",
                "SELECT max(rate) FROM accounts");
        assertSameTranscript("", transcript -> {
            for (int run = 0; run < 20; run++) {
                for (String sql : queries) {
                    transcript.executePrepared(sql);
                    try (Statement statement = transcript.connection().createStatement()) {
                        transcript.addResult(sql, () -> readRows(statement.executeQuery(sql), ResultSet::getString));
                    }
                }
            }
        });
    }

    @Test
    void describingAStatementInSimpleModeDoesNotExecuteIt() throws SQLException {
        try (Instance instance = twins.startInstance("preferQueryMode=simple");
                Connection connection = instance.dataSource.getConnection();
                PreparedStatement statement =
                        connection.prepareStatement("UPDATE accounts SET name = 'changed' RETURNING id")) {
            assertThat(statement.getMetaData().getColumnLabel(1)).isEqualTo("id");
            assertThat(statement.getParameterMetaData().getParameterCount()).isZero();
        }
        assertThat(twins.cluster.everywhere("SELECT id FROM accounts WHERE name = 'changed'"))
                .isEmpty();
    }

    @Test
    void clientErrorsLeaveTheTransactionUsable() throws SQLException {
        assertSameTranscript("", transcript -> {
            Connection connection = transcript.connection();
            connection.setAutoCommit(false);
            try (Statement statement = connection.createStatement()) {
                transcript.addResult(
                        "no rows", () -> statement.executeQuery("UPDATE accounts SET balance = balance + 1"));
                transcript.addResult("rows", () -> statement.executeUpdate("SELECT id FROM accounts"));
                transcript.addResult("setting", () -> statement.executeQuery("SET app.user_name = 'me'"));
            }
            Savepoint released = connection.setSavepoint();
            connection.releaseSavepoint(released);
            transcript.addResult("released savepoint", () -> {
                connection.rollback(released);
                return "returned";
            });
            transcript.executePrepared("INSERT INTO accounts (id, name) VALUES (501, ?), (502, ?)", "a", new Object());
            transcript.commit();
            transcript.executePrepared("SELECT id, balance, current_setting('app.user_name') FROM accounts ORDER BY 1");
        });
    }

    /** PostgreSQL keeps the settings of a transaction that was prepared, even if it is then rolled back. */
    @Test
    void aFailedTwoPhaseCommitRollsItsSettingsBack() throws SQLException {
        assertSameTranscript("", transcript -> {
            transcript.executePrepared("SET app.user_name = 'before'");
            transcript.connection().setAutoCommit(false);
            for (long key : new long[] {1, 2, 6}) {
                transcript.executePrepared("SET app.user_name = 'rolled back'");
                transcript.executePrepared("UPDATE accounts SET parent = CASE WHEN id = ? THEN -1 END", key);
                transcript.commit();
                transcript.executePrepared("SELECT id, current_setting('app.user_name') FROM accounts ORDER BY 1");
            }
        });
    }

    private static void assertSameTranscript(String urlParameters, Script script) throws SQLException {
        try (Instance instance = twins.startInstance(urlParameters);
                HikariDataSource twinPool = twins.openTwinPool(urlParameters);
                Connection sharded = instance.dataSource.getConnection();
                Connection twin = twinPool.getConnection()) {
            Transcript expected = new Transcript(twin, new ArrayList<>());
            Transcript actual = new Transcript(sharded, new ArrayList<>());
            script.run(expected);
            script.run(actual);
            for (int i = 0; i < expected.lines().size(); i++) {
                assertThat(actual.lines().get(i))
                        .as("call %d", i)
                        .isEqualTo(expected.lines().get(i));
            }
        }
    }

    private static List<String> readRows(ResultSet rows, ColumnReader reader) throws SQLException {
        List<String> values = new ArrayList<>();
        while (rows.next()) {
            for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
                Object value = reader.read(rows, column);
                values.add(Arrays.deepToString(new Object[] {value instanceof Array array ? array.getArray() : value}));
            }
        }
        return values;
    }
}
