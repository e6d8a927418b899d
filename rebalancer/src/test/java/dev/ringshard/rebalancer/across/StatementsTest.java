package dev.ringshard.rebalancer.across;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.rebalancer.Servers;
import java.math.BigDecimal;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import javax.sql.DataSource;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.core.BaseConnection;
import org.postgresql.jdbc.AutoSave;
import org.springframework.util.unit.DataSize;

/** What JDBC promises of a statement, for one that runs across shards. Tests roll back what they write. */
class StatementsTest {
    private static final String SLEEPERS =
            "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";

    /** Each shard's first 3,000 rows come at once, and the next one takes a minute. */
    private static final String SLOW_LATER =
            "SELECT g, pg_sleep(CASE WHEN g > 3000 THEN 60 ELSE 0 END) FROM customers, generate_series(1, 3001) g";

    private static Shop shop;

    private Connection connection;
    private Statement statement;

    @BeforeAll
    static void start() {
        shop = new Shop("s1", "s2");
    }

    @AfterAll
    static void stop() throws Exception {
        shop.close();
    }

    @BeforeEach
    void connect() throws SQLException {
        connection = shop.instance.dataSource.getConnection();
        statement = connection.createStatement();
    }

    @AfterEach
    void nothingStaysBorrowedOrOpen() throws SQLException {
        connection.close();
        for (String shard : shop.cluster.databases.keySet()) {
            await().until(() ->
                    shop.instance.router.pools().of(shard).getHikariPoolMXBean().getActiveConnections() == 0);
        }
    }

    @Test
    void aScanGivesItsFirstRowsBeforeTheShardsHaveFoundTheirLast() throws SQLException {
        ResultSet rows = statement.executeQuery(SLOW_LATER);

        for (int i = 1; i <= 2500; i++) {
            assertThat(rows.next()).isTrue();
            assertThat(rows.getRow()).isEqualTo(i);
        }
    }

    @Test
    void theConnectionCanWriteAndCommitWhileAScanIsOpen() throws SQLException {
        statement.setFetchSize(7);
        List<Long> seen = new ArrayList<>();
        for (ResultSet rows = statement.executeQuery("SELECT customer_id, id FROM orders WHERE id <= 60 ORDER BY id");
                rows.next(); ) {
            seen.add(rows.getLong("id"));
            try (Statement other = connection.createStatement()) {
                other.executeUpdate("UPDATE \"Notes\" SET top = -1 WHERE customer_id = " + rows.getLong(1));
            }
            assertThat(shop.cluster.everywhere("SELECT customer_id FROM \"Notes\" WHERE top = -1"))
                    .contains(rows.getString(1));
        }

        assertThat(seen).isEqualTo(LongStream.rangeClosed(1, 60).boxed().toList());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"SELECT pg_sleep(60) FROM customers", "SELECT max(pg_sleep(60)::text) FROM customers", SLOW_LATER
            })
    void aTimeoutReachesEveryShard(String sql) throws SQLException {
        statement.setQueryTimeout(1);

        assertThat(stateOf(() -> values(sql))).isEqualTo("57014");
        await().until(() -> sleepers() == 0);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "3|SELECT pg_sleep(60) FROM customers",
                "3|SELECT count(*) FROM customers WHERE pg_sleep(60) IS NULL",
                "1|" + SLOW_LATER
            })
    void aCancelReachesEveryShard(int shardsAtOnce, String sql) throws Exception {
        CompletableFuture<String> outcome = CompletableFuture.supplyAsync(() -> stateOf(() -> values(sql)));
        await().until(() -> sleepers() == shardsAtOnce);

        statement.cancel();

        assertThat(outcome.get(20, TimeUnit.SECONDS)).isEqualTo("57014");
        await().until(() -> sleepers() == 0);
        assertThat(values("SELECT count(*) FROM customers")).containsExactly("40");
    }

    @Test
    void oneShardsFailureStopsTheOthers() {
        assertThat(stateOf(() ->
                        values("SELECT 1 / (customer_id - 7) FROM customers WHERE CASE WHEN current_database() = '"
                                + shop.cluster
                                        .databases
                                        .get(shop.instance.shards.shardOf(7))
                                        .name() + "' THEN true ELSE pg_sleep(60) IS NULL END")))
                .isEqualTo("22012");
        await().until(() -> sleepers() == 0);
    }

    @Test
    void aShardThatIsDownFailsTheStatementsThatNeedItAndNoOthers() throws Exception {
        try (Shop own = new Shop("s1", "s2");
                Connection admin = Servers.shared().connectAsSuperuser("postgres")) {
            String database = own.cluster.databases.get("s1").name();
            admin.createStatement().execute("ALTER DATABASE " + database + " ALLOW_CONNECTIONS false");
            admin.createStatement()
                    .execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '" + database
                            + "'");
            List<Long> elsewhere = LongStream.rangeClosed(1, 40)
                    .filter(key -> !own.instance.shards.shardOf(key).equals("s1"))
                    .boxed()
                    .toList();
            List<String> turns = new ArrayList<>();

            for (String sql :
                    List.of("SELECT count(*) FROM customers", "SELECT * FROM customers", "DELETE FROM orders")) {
                assertThat(Case.of(sql, true).on(own.instance.dataSource, true))
                        .singleElement()
                        .asString()
                        .matches("08...|57P01|55000");
            }
            assertThat(own.instance
                            .jdbc
                            .sql("SELECT count(*) FROM customers WHERE customer_id IN (:keys)")
                            .param("keys", elsewhere)
                            .query(Integer.class)
                            .single())
                    .isEqualTo(elsewhere.size());
            assertThatThrownBy(() -> own.instance.shards.runOnEach(shard -> {
                        own.instance
                                .jdbc
                                .sql("SELECT count(*) FROM customers")
                                .query(Long.class)
                                .single();
                        turns.add(shard);
                    }))
                    .hasMessageContaining("s1");
            assertThat(turns).containsExactly("home", "s2");
        }
    }

    @Test
    void moreFanOutsThanConnectionsAllFinish() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(32);
        List<Callable<List<String>>> work = new ArrayList<>();
        for (int i = 0; i < 96; i++) {
            long key = 1L + i % 40;
            boolean holdsOneFirst = i % 3 == 0;
            work.add(() -> {
                try (Connection own = shop.instance.dataSource.getConnection();
                        Statement query = own.createStatement()) {
                    own.setAutoCommit(!holdsOneFirst);
                    query.execute("SELECT FROM customers WHERE customer_id = " + key);
                    return values(query.executeQuery("SELECT count(*) FROM customers"));
                }
            });
        }

        for (Future<List<String>> answer : threads.invokeAll(work)) {
            assertThat(answer.get()).containsExactly("40");
        }
        threads.shutdown();
    }

    @Test
    void aTransactionSeesItsOwnWritesAndSettingsAndCanUndoThem() throws SQLException {
        connection.setAutoCommit(false);
        statement.execute("SET LOCAL shop.step = '2'");
        statement.execute("INSERT INTO customers VALUES (41, 'a', 'XX')");
        Savepoint savepoint = connection.setSavepoint();

        assertThat(
                        statement.executeUpdate(
                                "UPDATE customers SET country = 'XX' WHERE customer_id % current_setting('shop.step')::int = 0"))
                .isEqualTo(20);
        assertThat(values("SELECT count(*) FROM customers WHERE country = 'XX'"))
                .containsExactly("21");
        connection.rollback(savepoint);
        assertThat(values("SELECT count(*) FROM customers WHERE country = 'XX'"))
                .containsExactly("1");
    }

    @Test
    void aWriteThatFailsOnOneShardChangesNone() throws SQLException {
        List<String> before = values("SELECT sum(qty) FROM orders");

        for (int id : List.of(1, 2, 3, 4, 5)) {
            assertThat(stateOf(() -> statement.execute("UPDATE orders SET qty = qty + 1 + 0 / (id - " + id + ")")))
                    .isEqualTo("22012");
        }
        assertThat(
                        stateOf(
                                () -> statement.execute(
                                        "INSERT INTO orders (customer_id, id, status, qty, amount) VALUES (1, -1, '', 1, 1), (2, -1, '', 1, 1), (3, -1, '', 1, 1), (4, -1, NULL, 1, 1)")))
                .isEqualTo("23502");
        assertThat(values("SELECT sum(qty) FROM orders")).isEqualTo(before);
    }

    @Test
    void everyShardWritesTheSameTime() throws SQLException {
        connection.setAutoCommit(false);

        assertThat(Set.copyOf(values("UPDATE orders SET created = now() RETURNING created")))
                .hasSize(1);
    }

    @Test
    void skipLockedLocksOnlyTheRowsThatItGives() throws SQLException {
        String next = "SELECT id FROM orders ORDER BY id LIMIT 4 FOR UPDATE SKIP LOCKED";
        connection.setAutoCommit(false);
        try (Connection other = shop.instance.dataSource.getConnection()) {
            other.setAutoCommit(false);

            assertThat(values(next)).containsExactly("1", "2", "3", "4");
            assertThat(values(other.createStatement().executeQuery(next))).containsExactly("5", "6", "7", "8");
        }
    }

    @Test
    void gatheringStopsAtItsLimit() {
        DataSource small = shop.limitedTo(DataSize.ofKilobytes(64));
        Case endless = Case.of(
                "SELECT string_agg(s, '') FROM (SELECT name || generate_series(1, 2000000000) s FROM customers) c",
                true);
        Case together = Case.of(
                "SELECT string_agg(status || repeat('x', 70), '') FROM (SELECT status || repeat('x', 70) AS status FROM orders) o",
                true);
        Case lopsided = Case.of(
                "SELECT length(string_agg(s, '')) FROM (SELECT repeat('x', 50000) s FROM customers WHERE customer_id + 0 = 7) c",
                true);

        assertThat(together.on(small, true).toString())
                .contains(StatementRefusedException.SQL_STATE, "65536 bytes", "ringshard.gather-limit");
        assertThat(endless.on(small, true).toString()).contains("ringshard.gather-limit");
        assertThat(lopsided.on(small, true)).isEqualTo(lopsided.on(Shop.PLAIN, true));
    }

    @Test
    void theShardsRowsGoToHomeIfHomesAreTooManyToGoToThem() {
        Case join = Case.of(
                "SELECT c.name, p.attname FROM customers c JOIN pg_attribute p ON p.attrelid = 1259 + c.customer_id - 1 ORDER BY 1, 2",
                true);

        assertThat(join.on(shop.limitedTo(DataSize.ofBytes(4000)), false))
                .isEqualTo(join.on(Shop.PLAIN, false))
                .hasSizeGreaterThan(20);
    }

    @Test
    void aResultCanBeCutShortOrScrolled() throws SQLException {
        statement.setMaxRows(3);
        assertThat(values("SELECT id FROM orders ORDER BY id OFFSET 10")).containsExactly("11", "12", "13");
        assertThat(values("SELECT id FROM orders ORDER BY id::text")).containsExactly("1", "10", "100");
        assertThat(statement.getMoreResults()).isFalse();
        assertThat(statement.getUpdateCount()).isEqualTo(-1);

        ResultSet rows = connection
                .createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_READ_ONLY)
                .executeQuery("SELECT id FROM orders WHERE attrs ? 'gift' ORDER BY id");
        assertThat(rows.last() && rows.previous()).isTrue();
        assertThat(rows.getInt("id")).isEqualTo(987);
        assertThat(rows.getStatement().getConnection()).isSameAs(connection);
    }

    @Test
    void aPreparedStatementTakesOtherValuesAndOtherTypes() throws SQLException {
        PreparedStatement query =
                connection.prepareStatement("SELECT sum(qty * ?) FROM orders WHERE customer_id IN (?, ?)");
        PreparedStatement plain = Shop.PLAIN.getConnection().prepareStatement(query.toString());
        try (var _ = plain.getConnection()) {
            for (int i = 0; i < 24; i++) {
                for (PreparedStatement each : List.of(query, plain)) {
                    each.setObject(1, List.of(2, new BigDecimal("0.25"), 0.5).get(i % 3));
                    each.setLong(2, i);
                    each.setLong(3, i * i % 7);
                }
                assertThat(values(query.executeQuery())).isEqualTo(values(plain.executeQuery()));
            }
        }
    }

    @Test
    void aBatchGivesItsCountsAndKeysInTheCallersOrder() throws SQLException {
        connection.setAutoCommit(false);
        PreparedStatement insert = connection.prepareStatement(
                "INSERT INTO customers VALUES (?, 'n', 'US') ON CONFLICT DO NOTHING", new String[] {"customer_id"});
        for (long key : List.of(50L, 3L, 51L, 52L, 4L, 50L, 53L, 54L)) {
            insert.setLong(1, key);
            insert.addBatch();
        }

        assertThat(insert.executeBatch()).containsExactly(1, 0, 1, 1, 0, 0, 1, 1);
        assertThat(values(insert.getGeneratedKeys())).containsExactly("50", "51", "52", "53", "54");
    }

    @Test
    void aBatchOfAnyStatementsRunsInItsOrder() throws SQLException {
        connection.setAutoCommit(false);
        for (String sql : List.of(
                "INSERT INTO invoices VALUES (900, 3, 0)",
                "UPDATE invoices SET total = 5 WHERE id = 900",
                "DELETE FROM products WHERE qty < 3",
                "INSERT INTO invoices VALUES (901, 4, 5), (902, 5, 5)",
                "DELETE FROM invoices WHERE total = 5")) {
            statement.addBatch(sql);
        }

        assertThat(statement.executeBatch()).containsExactly(1, 1, 2, 2, 3);
    }

    @Test
    void aBatchThatFailsOnOneShardChangesNone() throws SQLException {
        PreparedStatement insert = connection.prepareStatement("INSERT INTO customers VALUES (?, 'n', 'US')");
        for (long key : List.of(50L, 51L, 52L, 53L, 3L)) {
            insert.setLong(1, key);
            insert.addBatch();
        }

        assertThatThrownBy(insert::executeBatch).isInstanceOfSatisfying(BatchUpdateException.class, e -> {
            assertThat(e.getSQLState()).isEqualTo("23505");
            assertThat(e.getUpdateCounts()).hasSize(5).containsOnly(Statement.EXECUTE_FAILED);
        });
        assertThat(values("SELECT count(*) FROM customers")).containsExactly("40");
    }

    @Test
    void theRowsOfAnInsertGiveTheirKeysInTheCallersOrder() throws SQLException {
        connection.setAutoCommit(false);

        assertThat(statement.executeUpdate(
                        "INSERT INTO customers VALUES (55, 'a?', 'US'), (1, 'b', 'US'), (54, 'c', 'US'), (53, 'd', 'US'), (55, 'e', 'US'), (52, 'f', 'US') ON CONFLICT DO NOTHING",
                        new String[] {"name"}))
                .isEqualTo(4);
        assertThat(values(statement.getGeneratedKeys())).containsExactly("a?", "c", "d", "f");
    }

    @Test
    void aWriteThatStopsBetweenShardsFailsItsTransactionUntilItRollsBack() throws SQLException {
        connection.setAutoCommit(false);
        statement.execute("UPDATE customers SET country = 'XX' WHERE customer_id = 1");
        Savepoint before = connection.setSavepoint();
        halfABatch();
        assertThat(stateOf(() -> values("SELECT 1 FROM customers WHERE customer_id = 2")))
                .isEqualTo("25P02");
        connection.rollback(before);
        assertThat(values("SELECT count(*) FROM customers WHERE country = 'XX'"))
                .containsExactly("1");

        halfABatch();
        assertThat(stateOf(connection::commit)).isEqualTo("25P02");
        assertThat(values("SELECT count(*) FROM customers WHERE country = 'XX'"))
                .containsExactly("0");
    }

    /** No server sees its failure. */
    private void halfABatch() throws SQLException {
        statement.addBatch("UPDATE customers SET country = 'XX'");
        statement.addBatch("UPDATE sevens SET qty = 1");
        assertThatThrownBy(statement::executeBatch).isInstanceOf(StatementRefusedException.class);
    }

    @Test
    void aWriteThatFailsUnderAutosaveCannotCommitItsOtherShards() throws SQLException {
        connection.setAutoCommit(false);
        for (long key = 1; key <= 10; key++) {
            shop.instance.shards.call(
                    key,
                    () -> catchThrowable(
                            () -> connection.unwrap(BaseConnection.class).setAutosave(AutoSave.ALWAYS)));
        }
        String last = shop.cluster.databases.get("s2").name();
        assertThat(stateOf(() -> statement.execute(
                        "UPDATE customers SET country = 'XX' WHERE customer_id / (current_database() <> '" + last
                                + "')::int > 0")))
                .isEqualTo("22012");
        assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
        assertThat(shop.cluster.everywhere("SELECT 1 FROM customers WHERE country = 'XX'"))
                .isEmpty();
    }

    @Test
    void aBatchFindsARowByTheUniqueValueThatAnEarlierEntryGaveIt() throws SQLException {
        connection.setAutoCommit(false);
        statement.execute("DELETE FROM lines");
        PreparedStatement renumber = connection.prepareStatement("UPDATE invoices SET id = ? WHERE id = ?");
        renumber.setLong(1, -1);
        renumber.setLong(2, 1);
        renumber.addBatch();
        for (long id = 2; id <= 6; id++) {
            for (long[] step : new long[][] {{1, id}, {-id, 1}}) {
                renumber.setLong(1, step[0]);
                renumber.setLong(2, step[1]);
                renumber.addBatch();
            }
        }
        assertThat(renumber.executeBatch()).hasSize(11).containsOnly(1);
    }

    @Test
    void rowsThatTheTransactionStampedStillEqualItsNow() throws SQLException {
        connection.setAutoCommit(false);
        int stamped = 0;
        for (int key = 1; key <= 6; key++) {
            stamped += statement.executeUpdate("UPDATE orders SET created = now() WHERE customer_id = " + key);
        }
        assertThat(values("SELECT count(*) FROM orders WHERE created = now()")).containsExactly("" + stamped);
        statement.execute("DELETE FROM orders WHERE created < now()");
        assertThat(values("SELECT count(*) FROM orders")).containsExactly("" + stamped);
    }

    @Test
    void aNowThatWasStoredOnEveryShardHoldsToTheEnd() throws SQLException {
        connection.setAutoCommit(false);
        statement.execute("UPDATE orders SET created = now()");
        assertThat(values("SELECT count(DISTINCT created) FROM orders")).containsExactly("1");
        assertThat(statement.executeUpdate("DELETE FROM orders WHERE created <> now() AND customer_id IN (2, 3, 4)"))
                .isZero();
        assertThatThrownBy(() -> statement.execute("DELETE FROM orders WHERE created < now() AND customer_id = 2"))
                .hasMessageContaining("Pass the time as a parameter");
    }

    @Test
    void aConflictOnAnotherColumnRunsUnderAGivenKeyOrWithAFreshValue() throws SQLException {
        connection.setAutoCommit(false);
        assertThat(shop.instance.shards.call(
                        2,
                        () -> catchThrowable(() -> statement.execute(
                                "INSERT INTO invoices VALUES (1, 2, 0) ON CONFLICT (id) DO UPDATE SET total = -1"))))
                .isNull();
        assertThat(values("SELECT id FROM invoices WHERE total = -1")).containsExactly("1");
        statement.execute("DELETE FROM lines");
        statement.execute("DELETE FROM invoices");
        assertThat(statement.executeUpdate(
                        "INSERT INTO invoices (customer_id, total) VALUES (2, 0) ON CONFLICT DO NOTHING"))
                .isOne();
    }

    @Test
    void aPlanServesOnlyTheTypesThatItWasMadeFor() throws SQLException {
        PreparedStatement query = connection.prepareStatement(
                "SELECT ? * customer_id FROM customers WHERE customer_id IN (1, 2) ORDER BY country || 'x', 1 LIMIT 1");
        query.setObject(1, "1.5", Types.REAL);
        assertThat(values(query.executeQuery())).hasSize(1);
        query.setObject(1, "1.23456789012345678901", Types.NUMERIC);
        assertThat(values(query.executeQuery())).singleElement().asString().hasSize(22);

        for (String type : List.of("numeric", "text")) {
            statement.execute("CREATE TEMP TABLE picked AS SELECT g::bigint AS id, (g * 5)::" + type
                    + " AS v FROM generate_series(1, 2) g");
            assertThat(values("SELECT v FROM customers JOIN picked ON id = customer_id ORDER BY v"))
                    .first()
                    .isEqualTo(type.equals("text") ? "10" : "5");
            statement.execute("DROP TABLE picked");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 1 FROM customers",
                "SELECT id FROM orders ORDER BY id LIMIT 9",
                "SELECT id FROM invoices ORDER BY id",
                "SELECT qty, count(*) FROM orders GROUP BY 1"
            })
    void onlyTheLastRowIsLast(String sql) throws SQLException {
        statement.setFetchSize(5);
        List<Boolean> last = new ArrayList<>();
        for (ResultSet rows = statement.executeQuery(sql); rows.next(); ) {
            last.add(rows.isLast());
        }
        assertThat(last).hasSizeGreaterThan(1).endsWith(true).containsOnlyOnce(true);
    }

    @Test
    void aColumnThatWasJustAddedIsKnown() throws SQLException {
        assertThat(values("SELECT count(*) OVER (), * FROM \"Notes\" LIMIT 1")).containsExactly("40");
        shop.cluster
                .databases
                .values()
                .forEach(shard -> shard.execute("ALTER TABLE \"Notes\" ADD fresh int DEFAULT 3"));

        assertThat(values("SELECT sum(n.fresh) OVER (), * FROM \"Notes\" n LIMIT 1"))
                .containsExactly("120");
    }

    private List<String> values(String sql) throws SQLException {
        return values(statement.executeQuery(sql));
    }

    private static List<String> values(ResultSet rows) throws SQLException {
        List<String> values = new ArrayList<>();
        while (rows.next()) {
            values.add(String.valueOf(rows.getObject(1)));
        }
        return values;
    }

    private static String stateOf(ThrowingCallable work) {
        return ((SQLException) catchThrowable(work)).getSQLState();
    }

    private static int sleepers() {
        return shop.cluster.everywhere(SLEEPERS).stream()
                .mapToInt(Integer::parseInt)
                .sum();
    }
}
