package dev.ringshard.routing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.App;
import dev.ringshard.Cluster;
import dev.ringshard.StatementRefusedException;
import io.micrometer.context.ContextSnapshot;
import io.micrometer.context.ContextSnapshotFactory;
import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.io.StringWriter;
import java.sql.Array;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.JDBCType;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;
import org.postgresql.core.BaseConnection;
import org.postgresql.util.PGobject;

/** The routing DataSource as plain JDBC sees it. */
class JdbcTest {

    private static final Cluster CLUSTER = Cluster.of(3);
    private static App app;
    private static long a;
    private static long b;

    private Connection connection;

    @BeforeAll
    static void start() {
        app = CLUSTER.app()
                .schema("""
                        CREATE TABLE things (id bigserial PRIMARY KEY, owner bigint NOT NULL, n int, tags text[], data bytea, doc jsonb, at timestamptz);
                        CREATE TABLE people (name text, id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, age int);
                        CREATE TABLE teams (id bigserial PRIMARY KEY, name text UNIQUE);
                        CREATE TABLE settings (id serial, name text);
                        CREATE FUNCTION total(who bigint, OUT total bigint) LANGUAGE sql AS 'SELECT sum(n) FROM things WHERE owner = who';
                        CREATE FUNCTION act_as(text) RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM set_config(''app.who'', $1, false); END';
                        """)
                .table("things", "owner")
                .table("people", "id")
                .table("teams", "id")
                .property("ringshard.globally-unique", "teams_name_key")
                .property("spring.datasource.hikari.maximum-pool-size", 1)
                .property("spring.datasource.hikari.connection-timeout", 3000)
                .start();
        a = app.keyOn("s1");
        b = app.keyOn("s2");
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @BeforeEach
    void connect() throws SQLException {
        CLUSTER.execute("TRUNCATE things, people, teams, settings");
        connection = app.dataSource().getConnection();
    }

    @AfterEach
    void disconnect() throws SQLException {
        connection.close();
    }

    private List<String> run(String sql) throws SQLException {
        return Shop.outcome(connection, sql, List.of());
    }

    private void insert(long owner, int n) throws SQLException {
        run("INSERT INTO things (owner, n) VALUES (" + owner + ", " + n + ")");
    }

    private void useKey(long key) throws SQLException {
        connection.setShardingKey(app.dataSource()
                .createShardingKeyBuilder()
                .subkey(key, JDBCType.BIGINT)
                .build());
    }

    private static List<String> stored() {
        return CLUSTER.everywhere("SELECT n FROM things ORDER BY n");
    }

    @Test
    void aConnectionTakesNothingFromAPoolUntilItsFirstStatement() throws SQLException {
        connection.setAutoCommit(false);
        connection.setReadOnly(true);
        connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
        PreparedStatement statement = connection.prepareStatement(
                "SELECT current_setting('transaction_isolation'), current_setting('transaction_read_only')");
        assertThat(app.jdbc().sql("SELECT 1").query(Integer.class).single())
                .isOne(); // Home's pool holds one connection.
        ResultSet row = statement.executeQuery();
        row.next();
        assertThat(List.of(row.getString(1), row.getString(2))).containsExactly("serializable", "on");
        assertThat(row.getStatement()).isSameAs(statement);
        assertThat(statement.getConnection()).isSameAs(connection);
    }

    @Test
    void onePreparedStatementServesSeveralShardsInSuccessiveTransactions() throws SQLException {
        connection.setAutoCommit(false);
        try (PreparedStatement insert =
                connection.prepareStatement("INSERT INTO things (n, owner) VALUES (?, ?)", new String[] {"id"})) {
            insert.setInt(1, 5);
            Set<Long> ids = new HashSet<>();
            for (long owner : List.of(a, b, a)) {
                insert.setLong(2, owner);
                assertThat(insert.executeUpdate()).isOne();
                ResultSet keys = insert.getGeneratedKeys();
                keys.next();
                ids.add(keys.getLong(1));
                connection.commit();
            }
            assertThat(ids).hasSize(3);
        }
        assertThat(stored()).containsExactly("s1:5", "s1:5", "s2:5");
    }

    @Test
    @SuppressWarnings("JavaUtilDate")
    void aBatchKeepsEachValueAsItWasWhenItWasSet() throws SQLException {
        byte[] data = new byte[1];
        Timestamp at = new Timestamp(0);
        PGobject doc = new PGobject();
        doc.setType("jsonb");
        try (PreparedStatement insert =
                connection.prepareStatement("INSERT INTO things (owner, data, at, doc, tags) VALUES (?, ?, ?, ?, ?)")) {
            for (int i = 1; i <= 2; i++) {
                data[0] = (byte) i;
                at.setTime(i * 1000L);
                doc.setValue("" + i);
                Array tags = connection.createArrayOf("text", new String[] {"a,\"" + i, null});
                insert.setLong(1, a);
                insert.setBytes(2, data);
                insert.setTimestamp(3, at);
                insert.setObject(4, doc);
                insert.setArray(5, tags);
                insert.addBatch();
                tags.free();
            }
            assertThat(insert.executeBatch()).containsExactly(1, 1);
            assertThat(insert.executeBatch()).isEmpty();
        }
        assertThat(
                        CLUSTER.everywhere(
                                "SELECT concat_ws(' ', data, extract(epoch FROM at)::int, doc, tags[1], tags[2] IS NULL) FROM things ORDER BY id"))
                .containsExactly("s1:\\x01 1 1 a,\"1 t", "s1:\\x02 2 2 a,\"2 t");
    }

    @Test
    void streamsAreParametersLikeAnyOther() throws SQLException {
        try (PreparedStatement insert =
                connection.prepareStatement("INSERT INTO things (owner, data, doc) VALUES (?, ?, ?::jsonb)")) {
            insert.setBinaryStream(2, new ByteArrayInputStream(new byte[] {1, 2, 3}), 2);
            insert.setCharacterStream(3, new StringReader("[1]"));
            for (long owner : List.of(a, b)) {
                insert.setLong(1, owner);
                insert.executeUpdate();
            }
        }
        assertThat(CLUSTER.everywhere("SELECT concat(data, doc) FROM things"))
                .containsExactly("s1:\\x0102[1]", "s2:\\x0102[1]");
    }

    @Test
    void aBatchIsSplitByKey() throws SQLException {
        try (Statement batch = connection.createStatement()) {
            for (long owner : List.of(a, b, a)) {
                batch.addBatch("INSERT INTO things (owner, n) VALUES (" + owner + ", 1)");
            }
            assertThat(batch.executeBatch()).containsExactly(1, 1, 1);
        }
        assertThat(stored()).containsExactly("s1:1", "s1:1", "s2:1");
    }

    @Test
    void aTransactionReadsAndWritesUnderAnyKeys() throws SQLException {
        long neighbour = app.keysOn("s1").skip(1).findFirst().orElseThrow();
        insert(b, 1);
        connection.setAutoCommit(false);
        assertThat(run("SELECT n FROM things WHERE owner = " + b)).containsExactly("n=1");
        assertThat(run("SELECT count(*) FROM settings")).containsExactly("count=0");
        insert(a, 2);
        insert(neighbour, 3);
        insert(b, 4);
        connection.commit();
        assertThat(stored()).containsExactlyInAnyOrder("s1:2", "s1:3", "s2:1", "s2:4");
    }

    @Test
    void aFailureOnOneShardRollsBackTheWholeTransaction() throws SQLException {
        connection.setAutoCommit(false);
        insert(a, 1);
        assertThatThrownBy(() -> run("SELECT 1 / count(*) FROM settings")).hasMessageContaining("division by zero");
        assertThatThrownBy(() -> insert(a, 2)).hasFieldOrPropertyWithValue("SQLState", "25P02");
        connection.commit(); // Like the driver's, it rolls a failed transaction back without an error.
        assertThat(stored()).isEmpty();
    }

    @Test
    void savepointsAndLocalSettingsReachShardsThatJoinLater() throws SQLException {
        connection.setAutoCommit(false);
        run("SET LOCAL statement_timeout = '7s'");
        Shop.outcome(connection, "SELECT set_config('app.who', ?, true)", List.of("s:me"));
        Savepoint start = connection.setSavepoint();
        insert(a, 1);
        run("SAVEPOINT second");
        insert(a, 2);
        run("ROLLBACK TO second");
        assertThat(run(
                        "SELECT n, current_setting('statement_timeout') t, current_setting('app.who') w FROM things WHERE owner = "
                                + a))
                .containsExactly("n=1 | t=7s | w=me");
        connection.rollback(start);
        connection.releaseSavepoint(start);
        insert(a, 3);
        connection.commit();
        assertThat(stored()).containsExactly("s1:3");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SET app.who = 'me'",
                "SELECT set_config('app.who', 'me', false)",
                "SELECT act_as('me')",
                "DO $$ BEGIN SET app.who = 'me'; END $$"
            })
    void aSessionSettingFollowsTheConnectionAndNeverReachesTheNextBorrower(String setting) throws SQLException {
        run(setting);
        String ask = "SELECT count(*), current_setting('app.who', true) w FROM things WHERE owner = ";
        for (long key : List.of(a, b, app.keyOn("home"))) {
            assertThat(run(ask + key)).containsExactly("count=0 | w=me");
        }
        connection.close();
        connection = app.dataSource().getConnection();
        for (long key : List.of(a, b, app.keyOn("home"))) {
            assertThat(run(ask + key)).containsExactly("count=0 | w=null");
        }
    }

    @Test
    void jdbcSettingsAndTemporaryTablesNeverReachTheNextBorrower() throws SQLException {
        connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
        connection.setSchema("pg_catalog");
        assertThat(connection.getSchema()).isEqualTo("pg_catalog");
        run("CREATE TEMP TABLE scratch (n int)");
        connection.close();
        connection = app.dataSource().getConnection();
        assertThat(run("SELECT current_schema s, current_setting('transaction_isolation') i, to_regclass('scratch') t"))
                .containsExactly("s=public | i=read committed | t=null");
    }

    @Test
    void unshardedTablesAndTheirSequencesAreHomesEvenUnderAKey() throws SQLException {
        useKey(a);
        run("INSERT INTO settings (name) VALUES ('x')");
        assertThat(run("SELECT nextval('settings_id_seq') > (SELECT 1) AS later"))
                .containsExactly("later=t");
        assertThat(CLUSTER.everywhere("SELECT name FROM settings")).containsExactly("home:x");
    }

    @Test
    void aViewOrFunctionThatWasJustCreatedIsSeenThrough() throws SQLException {
        CLUSTER.execute(
                "CREATE VIEW fresh AS SELECT * FROM things; CREATE FUNCTION fresh_count() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM things'");
        assertThatThrownBy(() -> run("SELECT fresh_count()")).isInstanceOf(StatementRefusedException.class);
        insert(a, 4);
        insert(b, 5);
        assertThat(run("SELECT sum(n) FROM fresh")).containsExactly("sum=9");
        assertThat(run("SELECT n FROM fresh WHERE owner = " + a)).containsExactly("n=4");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INSERT INTO people (name, age) VALUES (?, 1) RETURNING id",
                "INSERT INTO public.people AS p (name, id, age) VALUES (?, DEFAULT, 1) RETURNING p.id",
                "INSERT INTO people VALUES (?, DEFAULT) RETURNING id",
                "INSERT INTO teams (id, name) VALUES (nextval('teams_id_seq'), ? || random()) RETURNING id"
            })
    void aGeneratedKeyIsDrawnFirstAndTheRowGoesToItsOwner(String sql) throws SQLException {
        useKey(a); // It has no say.
        List<String> expected = new ArrayList<>();
        for (int i = 0; i < 12; i++) {
            long id = Long.parseLong(
                    Shop.outcome(connection, sql, List.of("s:n")).getFirst().substring("id=".length()));
            expected.add(app.shards().shardOf(id) + ":" + id);
        }
        assertThat(CLUSTER.everywhere("SELECT id FROM people UNION ALL SELECT id FROM teams"))
                .containsExactlyInAnyOrderElementsOf(expected);
    }

    @Test
    void eachRowOfAnInsertGetsItsOwnGeneratedKey() throws SQLException {
        useKey(a);
        List<String> names = IntStream.range(0, 12).mapToObj(i -> "s:n" + i).toList();
        List<String> rows = Shop.outcome(
                connection, "INSERT INTO people (name) VALUES (?)" + ", (?)".repeat(11) + " RETURNING id, name", names);

        List<Long> ids = rows.stream()
                .map(row -> Long.valueOf(row.replaceAll("id=| .*", "")))
                .toList();
        assertThat(rows).map(row -> "s:" + row.replaceAll(".*=", "")).isEqualTo(names);
        assertThat(ids).isSorted();
        assertThat(CLUSTER.everywhere("SELECT id FROM people"))
                .containsExactlyInAnyOrderElementsOf(ids.stream()
                        .map(id -> app.shards().shardOf(id) + ":" + id)
                        .toList());
    }

    @Test
    void aGeneratedKeyComesBackFromAPlainStatementToo() throws SQLException {
        try (Statement insert = connection.createStatement()) {
            insert.executeUpdate("INSERT INTO people DEFAULT VALUES", Statement.RETURN_GENERATED_KEYS);
            ResultSet keys = insert.getGeneratedKeys();
            keys.next();
            assertThat(CLUSTER.everywhere("SELECT id FROM people"))
                    .containsExactly(app.shards().shardOf(keys.getLong("id")) + ":" + keys.getLong("id"));
        }
        assertThatThrownBy(() -> run("SELECT lastval()")).hasMessageContaining("RETURNING");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INSERT INTO teams (name) VALUES ('x') ON CONFLICT (name) DO NOTHING",
                "INSERT INTO people (name) SELECT 'x'"
            })
    void anInsertThatCannotKeepToOneGeneratedKeyIsRefusedEvenUnderAKey(String sql) throws SQLException {
        useKey(a);
        assertThatThrownBy(() -> run(sql))
                .isInstanceOf(StatementRefusedException.class)
                .hasMessageContaining("Draw the key first");
    }

    @Test
    void aSettingThatOnlyOneShardGotStopsWorkOnTheOthersUntilItEnds() throws SQLException {
        connection.setAutoCommit(false);
        run("SELECT set_config('app.who', max(name), true) FROM settings");
        assertThatThrownBy(() -> insert(a, 1)).hasMessageContaining("a statement of their own");
        connection.rollback();
        insert(a, 1);
        connection.commit();
        assertThat(stored()).containsExactly("s1:1");
    }

    @Test
    void aRowIsFoundByItsIdInsideTheTransactionThatWroteIt() throws SQLException {
        connection.setAutoCommit(false);
        run("DELETE FROM things WHERE id = -1");
        String id = run("INSERT INTO things (owner, n) VALUES (" + b + ", 1) RETURNING id")
                .getFirst();
        assertThat(run("UPDATE things SET n = 2 WHERE " + id)).containsExactly("count 1");
        connection.commit();
        assertThat(stored()).containsExactly("s2:2");
    }

    @Test
    void copyIsRoutedByTheKeyInScopeAndCannotWriteWithoutOne() throws Exception {
        CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
        assertThatThrownBy(() -> copy.copyIn("COPY things (owner, n) FROM STDIN", new StringReader(a + "\t1\n")))
                .isInstanceOf(StatementRefusedException.class);
        useKey(a);
        assertThatThrownBy(() -> copy.copyIn("COPY things (owner, n) FROM STDIN", new StringReader(a + "\tbad\n")))
                .hasMessageContaining("invalid input");
        assertThat(copy.copyIn("COPY things (owner, n) FROM STDIN", new StringReader(a + "\t1\n" + a + "\t2\n")))
                .isEqualTo(2);
        assertThat(stored()).containsExactly("s1:1", "s1:2");
        StringWriter out = new StringWriter();
        copy.copyOut("COPY (SELECT n FROM things ORDER BY n) TO STDOUT", out);
        assertThat(out).hasToString("1\n2\n");
        copy.copyIn("COPY things (owner) FROM STDIN").cancelCopy();
        copy.copyIn("COPY things (owner) FROM STDIN"); // Left open: closing the connection must not wait for it.
    }

    @Test
    void aCopyAcrossShardsTakesOperatorsWithAQuestionMark() throws Exception {
        try (Statement statement = connection.createStatement()) {
            statement.execute(
                    "INSERT INTO things (owner, n, doc) VALUES (%d, 1, '[\"x?\"]'), (%d, 2, '[\"x?\"]'), (%d, 3, '[]')"
                            .formatted(a, b, b));
        }
        StringWriter out = new StringWriter();

        connection
                .unwrap(PGConnection.class)
                .getCopyAPI()
                .copyOut("COPY (SELECT n, '??' FROM things WHERE doc ? 'x?' AND doc ?| '{x?}') TO STDOUT", out);

        assertThat(out.toString().lines()).containsExactlyInAnyOrder("1\t??", "2\t??");
    }

    @Test
    void aLimitThatWasNeverSetIsReportedAcrossShardsToo() throws Exception {
        try (PreparedStatement statement =
                connection.prepareStatement("SELECT n FROM things WHERE n BETWEEN ? AND ? ORDER BY n LIMIT ?")) {
            statement.setInt(1, 1);
            statement.setInt(2, 2);

            assertThatThrownBy(statement::executeQuery)
                    .isInstanceOf(SQLException.class)
                    .hasMessageContaining("No value specified for parameter 3");
        }
    }

    @Test
    void aThreadGetsItsOwnScopeBackAfterRunningWorkUnderAnotherContext() throws Exception {
        Supplier<Long> count = () ->
                app.jdbc().sql("SELECT count(*) FROM things").query(Long.class).single();
        app.jdbc()
                .sql("INSERT INTO things (owner) VALUES (?), (?)")
                .params(a, b)
                .update();
        // Reactor clears what a subscriber's context lacks, on the subscribing thread too.
        ContextSnapshotFactory contexts =
                ContextSnapshotFactory.builder().clearMissing(true).build();
        ContextSnapshot keyless = contexts.captureAll();

        assertThat(app.shards().callOnEach(shard -> {
                    keyless.wrap(() -> {}).run();
                    return count.get();
                }))
                .isEqualTo(Map.of("home", 0L, "s1", 1L, "s2", 1L));
        assertThat(app.shards()
                        .callOnEach(shard -> contexts.captureAll().wrap((Callable<Long>) count::get))
                        .values())
                .allSatisfy(elsewhere -> assertThat(elsewhere.call()).isEqualTo(2));
    }

    @Test
    void theDriversOwnConnectionNeedsAKeyAndATransaction() throws Exception {
        assertThatThrownBy(() -> connection.unwrap(BaseConnection.class)).isInstanceOf(StatementRefusedException.class);
        useKey(b);
        connection.setAutoCommit(false);
        new CopyManager(connection.unwrap(BaseConnection.class))
                .copyIn("COPY things (owner, n) FROM STDIN", new StringReader(b + "\t1\n"));
        connection.commit();
        assertThat(stored()).containsExactly("s2:1");
    }

    @Test
    void callableStatementsMetadataAndValidityWork() throws SQLException {
        insert(a, 6);
        useKey(a);
        try (CallableStatement call = connection.prepareCall("{? = call total(?)}")) {
            call.registerOutParameter(1, Types.BIGINT);
            call.setLong(2, a);
            call.execute();
            assertThat(call.getLong(1)).isEqualTo(6);
        }
        DatabaseMetaData metaData = connection.getMetaData();
        assertThat(metaData.getDatabaseProductName()).isEqualTo("PostgreSQL");
        assertThat(metaData.getConnection()).isSameAs(connection);
        assertThat(metaData.getTables(null, "public", "things", null).next()).isTrue();
        assertThat(connection
                        .prepareStatement("SELECT n FROM things WHERE owner = ?")
                        .getParameterMetaData()
                        .getParameterTypeName(1))
                .isEqualTo("int8");
        assertThat(connection.isValid(1)).isTrue();
        connection.close();
        assertThat(connection.isValid(1)).isFalse();
        assertThatThrownBy(connection::createStatement).hasMessageContaining("closed");
    }

    @Test
    void rowsStayReadableWhileTheConnectionServesAnotherShard() throws SQLException {
        insert(a, 1);
        insert(a, 2);
        connection.setAutoCommit(false);
        try (Statement outer = connection.createStatement()) {
            outer.setFetchSize(1);
            ResultSet rows = outer.executeQuery("SELECT n FROM things WHERE owner = " + a);
            while (rows.next()) {
                insert(b, rows.getInt(1));
            }
        }
        connection.commit();
        assertThat(stored()).containsExactly("s1:1", "s1:2", "s2:1", "s2:2");
    }

    @Test
    void advisoryLocksAndNotificationsMeetOnHomeWhateverTheKey() throws SQLException {
        useKey(a);
        connection.setAutoCommit(false);
        run("SELECT pg_advisory_xact_lock(1)");
        assertThat(CLUSTER.on("home")
                        .sql("SELECT pg_try_advisory_lock(1)")
                        .query(Boolean.class)
                        .single())
                .isFalse();
        run("LISTEN news");
        useKey(b);
        run("NOTIFY news, 'hello'");
        connection.commit();
        assertThat(connection.unwrap(PGConnection.class).getNotifications(5000))
                .singleElement()
                .extracting("parameter")
                .isEqualTo("hello");
    }

    @Test
    void aTimeoutEndsTheLookupOfARowsKey() throws SQLException {
        try (Connection blocker = CLUSTER.database("s1").connect();
                Statement byId = connection.createStatement()) {
            blocker.setAutoCommit(false);
            blocker.createStatement().execute("LOCK TABLE things");
            byId.setQueryTimeout(1);
            assertThatThrownBy(() -> byId.execute("SELECT n FROM things WHERE id = 1"))
                    .hasMessageContaining("canceling");
        }
    }

    @Test
    void statementsThatDifferOnlyInTheirLiteralsEachGoByTheirOwn() throws SQLException {
        useKey(a);
        List<Long> drawn = new ArrayList<>();
        for (String sequence : List.of("things_id_seq", "settings_id_seq")) {
            drawn.add(Long.valueOf(
                    run("SELECT nextval('" + sequence + "') AS n").getFirst().substring(2)));
        }
        assertThat(drawn)
                .containsExactly(
                        CLUSTER.on("s1")
                                .sql("SELECT last_value FROM things_id_seq")
                                .query(Long.class)
                                .single(),
                        CLUSTER.on("home")
                                .sql("SELECT last_value FROM settings_id_seq")
                                .query(Long.class)
                                .single());
        run("DO $$ BEGIN PERFORM 1 FROM things; END $$");
        run("DO $$ BEGIN INSERT INTO settings (name) VALUES ('x'); END $$");
        run("INSERT INTO people (name) VALUES ('p')");
        run("INSERT INTO people (name) VALUES ('q')");
        assertThat(CLUSTER.everywhere("SELECT name FROM settings")).containsExactly("home:x");
        assertThat(CLUSTER.everywhere("SELECT name FROM people"))
                .extracting(row -> row.replaceAll(".*:", ""))
                .containsExactlyInAnyOrder("p", "q");
    }

    @Test
    void aTimeoutReachesTheShard() throws SQLException {
        useKey(a);
        try (Statement slow = connection.createStatement()) {
            slow.setQueryTimeout(1);
            assertThatThrownBy(() -> slow.execute("SELECT pg_sleep(30)")).hasMessageContaining("canceling");
        }
        assertThat(run("SELECT 1 AS n")).containsExactly("n=1");
    }
}
