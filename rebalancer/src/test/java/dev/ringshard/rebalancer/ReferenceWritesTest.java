package dev.ringshard.rebalancer;

import static java.sql.Connection.TRANSACTION_READ_COMMITTED;
import static java.sql.Connection.TRANSACTION_REPEATABLE_READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.testkit.Database;
import java.io.StringReader;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

class ReferenceWritesTest {

    private static Atlas atlas;

    @BeforeAll
    static void start() {
        atlas = new Atlas().spreadOver("s1", "s2");
    }

    @AfterAll
    static void stop() throws Exception {
        atlas.close();
    }

    @BeforeEach
    void fill() {
        atlas.run("TRUNCATE countries, categories, tags, \"Odd Things\", audit CASCADE");
        atlas.run("INSERT INTO countries (code, name) VALUES ('DE', 'Germany'), ('FR', 'France')");
        atlas.run("INSERT INTO cities VALUES ('DE', 'Bonn'), ('DE', 'Köln'), ('FR', 'Nice')");
        atlas.run("INSERT INTO categories VALUES (3, 2, 3, 3), (2, 1, 2, 2), (1, NULL, 1, 1)");
        atlas.run("INSERT INTO tags VALUES ('twin', 1), ('twin', 1), ('twin', 1), (NULL, NULL)");
    }

    @AfterEach
    void everyShardEqualsHome() {
        atlas.assertAllEqual();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INSERT INTO countries (code, name) VALUES ('JP', 'Japan')",
                "INSERT INTO countries (code, name) VALUES ('DE', 'Deutschland'), ('JP', 'Japan') ON CONFLICT (code) DO UPDATE SET name = excluded.name",
                "MERGE INTO countries c USING (VALUES ('DE'), ('FR'), ('JP')) v(code) ON c.code = v.code WHEN MATCHED AND c.code = 'DE' THEN DELETE WHEN MATCHED THEN UPDATE SET visits = 9 WHEN NOT MATCHED THEN INSERT (code, name) VALUES (v.code, 'Germany')",
                "UPDATE countries SET id = DEFAULT, token = DEFAULT",
                "UPDATE countries SET code = lower(code)",
                "DELETE FROM countries WHERE code = 'DE'",
                "DELETE FROM countries WHERE code = 'DE'; INSERT INTO countries (code, name) VALUES ('DE', 'Germany')",
                "SELECT swap_names('DE', 'FR')",
                "UPDATE country_names SET name = name || random()",
                "WITH c AS (INSERT INTO countries (code, name) VALUES ('JP', 'Japan')) INSERT INTO cities VALUES ('JP', 'Nara')",
                "UPDATE categories SET place = 4 - place",
                "UPDATE categories c SET rank = c.rank + 1 WHERE id = 3; UPDATE categories SET rank = rank + 1 WHERE id = 2",
                "UPDATE categories SET id = id + 10",
                "DELETE FROM categories WHERE id = 2",
                "INSERT INTO categories (id, parent) VALUES (7, 8), (8, 7)",
                "DELETE FROM tags WHERE ctid IN (SELECT ctid FROM tags WHERE label = 'twin' LIMIT 2)",
                "UPDATE tags SET weight = random()",
                "INSERT INTO tags SELECT what, id FROM audit",
                "INSERT INTO wishes VALUES ('by a trigger')",
                "DO $$ BEGIN INSERT INTO tags VALUES ('a'); TRUNCATE TABLE cities, tags; INSERT INTO tags VALUES ('b'); END $$",
                "DO $$ BEGIN INSERT INTO tags VALUES ('kept'); BEGIN DELETE FROM tags; PERFORM 1 / 0; EXCEPTION WHEN others THEN END; END $$",
                "TRUNCATE tags RESTART IDENTITY"
            })
    void aWriteOfAnyKindChangesEveryShardAlike(String sql) {
        List<String> before = atlas.rowsOn("s2");
        assertThat((Throwable) atlas.failureOf(sql)).isNull();
        assertThat(atlas.rowsOn("s2")).isNotEqualTo(before);
    }

    @Test
    void rowsThatShiftAUniqueValueAreChangedInTheOrderThatWorkedOnHome() {
        atlas.run("INSERT INTO categories (id, rank, path) SELECT g, g, '' FROM generate_series(300, 10, -1) g");
        atlas.cluster.on("s1").sql("CLUSTER categories USING categories_pkey").update();
        // No index fits this condition, so home takes the rows as they are stored, whatever its statistics say.
        assertThat(atlas.run("UPDATE categories SET rank = rank + 1 WHERE id + 0 >= 10"))
                .isEqualTo(291);
    }

    @Test
    void valuesKeepEveryDigitWhateverTheSessionsSettings() throws SQLException {
        try (Connection connection = atlas.app.dataSource.getConnection()) {
            Statement statement = connection.createStatement();
            statement.execute(
                    "SET extra_float_digits = -5; SET IntervalStyle = sql_standard; SET DateStyle = 'ISO, DMY'");
            statement.execute("""
                    INSERT INTO "Odd Things" VALUES ('[0:1]={1,NULL}', pi(), '-1 day +2 hours', clock_timestamp(), '02/01/2024', 1.5,
                        '\\x00ff', '{"a": 1,  "a": null}', 'a<b/>', 'ab', 1.500, 'wild', (NULL, NULL), 2, '[2020-01-01,)', 'a b', '10.0.0.1', B'101');
                    INSERT INTO "Odd Things" ("the key", f, j, t) VALUES ('{}', 'NaN', 'null', 'infinity'), ('{2}', '-0', NULL, NULL);
                    UPDATE "Odd Things" SET f = f / 3, p = (1, 'x"y') WHERE n IS NULL;
                    DELETE FROM "Odd Things" WHERE "the key" = '{}'
                    """);
        }
        assertThat(atlas.cluster.everywhere("SELECT concat(f = pi(), d, i) FROM \"Odd Things\" WHERE n IS NOT NULL"))
                .containsExactly(
                        "t2024-01-02-1 days +02:00:00", "t2024-01-02-1 days +02:00:00", "t2024-01-02-1 days +02:00:00");
    }

    @Test
    void aTimeoutOrACancelEndsAWriteThatWaitsOnAnotherShard() throws Exception {
        try (Connection holder = atlas.cluster.databases.get("s2").connect();
                Connection connection = atlas.app.dataSource.getConnection();
                Statement statement = connection.createStatement()) {
            holder.setAutoCommit(false);
            holder.createStatement().execute("SELECT FROM countries FOR SHARE");
            String sql = "UPDATE countries SET name = name || ' late'";
            CompletableFuture<Throwable> cancelled =
                    CompletableFuture.supplyAsync(() -> catchThrowable(() -> statement.execute(sql)));
            await().until(() -> !atlas.cluster
                    .everywhere(
                            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
                    .isEmpty());
            statement.cancel();
            assertThat(((SQLException) cancelled.get(20, TimeUnit.SECONDS)).getSQLState())
                    .isEqualTo("57014");

            statement.setQueryTimeout(1);
            assertThat(((SQLException) catchThrowable(() -> statement.execute(sql))).getSQLState())
                    .isEqualTo("57014");
        }
        assertThat(atlas.read("SELECT name FROM countries")).containsOnly("Germany", "France");
    }

    @Test
    void theApplicationsTriggersFireOnHomeAlone() {
        assertThat(atlas.cluster.everywhere("SELECT what FROM audit")).containsExactly("DE", "FR");
    }

    @Test
    void batchesCopyGeneratedKeysAndCursorsWork() throws Exception {
        try (Connection connection = atlas.app.dataSource.getConnection()) {
            PreparedStatement insert = connection.prepareStatement(
                    "INSERT INTO countries (code, name) VALUES (?, random())", new String[] {"id"});
            for (String code : List.of("AA", "BB")) {
                insert.setString(1, code);
                insert.addBatch();
            }
            assertThat(insert.executeBatch()).containsExactly(1, 1);
            ResultSet keys = insert.getGeneratedKeys();
            keys.next();
            assertThat(atlas.cluster.everywhere("SELECT id FROM countries WHERE code = 'AA'"))
                    .containsOnly(keys.getString(1));

            CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
            assertThat(copy.copyIn("COPY countries (code, name) FROM STDIN", new StringReader("CC\tc\nDD\td\n")))
                    .isEqualTo(2);
            assertThat(copy.copyOut("COPY countries TO STDOUT", new StringWriter()))
                    .isEqualTo(6);
            assertThat(connection.getAutoCommit()).isTrue();

            connection.setAutoCommit(false);
            Statement cursor = connection.createStatement();
            cursor.setFetchSize(1);
            cursor.executeQuery("SELECT add_tag('lazy') FROM generate_series(1, 5)");
            connection.commit();
        }
        assertThat(atlas.cluster.everywhere("SELECT count(*) FROM tags WHERE label = 'lazy'"))
                .containsOnly("5");
    }

    @Test
    void aKeyedStatementJoinsOnItsShardAndALoneReadFollowsTheKey() {
        long key = atlas.keyOn("s2");
        atlas.run("INSERT INTO customers SELECT ?, code FROM countries WHERE name = 'France'", key);
        assertThat(atlas.read(
                        "SELECT name FROM customers JOIN countries ON code = country WHERE customers.id = ?", key))
                .containsExactly("France");

        String where = "SELECT DISTINCT current_database() FROM country_names";
        assertThat(atlas.app.shards.call(key, () -> atlas.read(where))).containsExactly(databaseOf("s2"));
        assertThat(atlas.read(where)).containsExactly(databaseOf("home"));
        assertThat(atlas.app.shards.call(key, () -> atlas.read(where + " JOIN audit ON what = code")))
                .containsExactly(databaseOf("home"));
    }

    @Test
    void aTransactionSeesItsWritesOnEveryShardAndCommitsThemTogether() throws SQLException {
        long key = atlas.keyOn("s1");
        try (Connection connection = atlas.transaction(TRANSACTION_READ_COMMITTED)) {
            Statement statement = connection.createStatement();
            statement.execute("INSERT INTO countries (code, name) VALUES ('JP', 'Japan')");
            statement.execute("INSERT INTO customers VALUES (" + key + ", 'JP')");
            assertThat(atlas.cluster.everywhere("SELECT code FROM countries")).doesNotContain("JP");
            connection.commit();

            statement.execute("UPDATE countries SET visits = 5");
            connection.rollback();
        }
        assertThat(atlas.cluster.everywhere("SELECT visits FROM countries WHERE code = 'JP'"))
                .containsExactly("0", "0", "0");
    }

    @Test
    void aDeleteThatAnotherShardsRowForbidsFailsEverywhere() throws SQLException {
        atlas.run("INSERT INTO customers VALUES (?, 'DE')", atlas.keyOn("s2"));
        assertThat(atlas.failureOf("DELETE FROM countries").getSQLState()).isEqualTo("23503");
        assertThat(atlas.failureOf("UPDATE countries SET code = 'XX' WHERE code = 'DE'")
                        .getSQLState())
                .isEqualTo("23503");

        try (Connection connection = atlas.transaction(TRANSACTION_READ_COMMITTED)) {
            assertThatThrownBy(() -> connection.createStatement().execute("DELETE FROM countries"))
                    .hasMessageContaining("customers_country_fkey");
            assertThatThrownBy(() -> connection.createStatement().execute("SELECT 1"))
                    .hasFieldOrPropertyWithValue("SQLState", "25P02");
            connection.commit(); // Like the driver's, it rolls a failed transaction back without an error.
        }
        assertThat(atlas.read("SELECT code FROM countries")).containsExactly("DE", "FR");
    }

    @Test
    void aSavepointUndoesAWriteOnEveryShardEvenOneThatFailedOnAnother() throws SQLException {
        atlas.run("INSERT INTO customers VALUES (?, 'DE')", atlas.keyOn("s2"));
        try (Connection connection = atlas.transaction(TRANSACTION_READ_COMMITTED)) {
            Statement statement = connection.createStatement();
            Savepoint first = connection.setSavepoint();
            statement.execute("UPDATE countries SET visits = visits + 100");
            connection.rollback(first);
            statement.execute("UPDATE countries SET visits = visits + 1");
            Savepoint second = connection.setSavepoint();
            assertThatThrownBy(() -> statement.execute("DELETE FROM countries")).hasMessageContaining("customers");
            connection.rollback(second);
            assertThatThrownBy(() -> statement.execute("UPDATE countries SET name = 'same'"))
                    .hasMessageContaining("duplicate");
            connection.rollback(second);
            statement.execute("UPDATE countries SET visits = visits + 10");
            connection.commit();
        }
        assertThat(atlas.cluster.everywhere("SELECT visits FROM countries"))
                .hasSize(6)
                .containsOnly("11");
    }

    @Test
    void aWriteThatFailsOnlyInTheDriverStillReachesEveryShard() throws SQLException {
        try (Connection connection = atlas.transaction(TRANSACTION_READ_COMMITTED)) {
            assertThatThrownBy(() -> connection.createStatement().executeQuery("DELETE FROM tags"))
                    .hasMessageContaining("No results");
            connection.commit();
        }
        assertThat(atlas.cluster.everywhere("SELECT label FROM tags")).isEmpty();
    }

    @Test
    void cascadesReachTheShardedRowsOfEveryShard() {
        for (String shard : List.of("home", "s1", "s2")) {
            atlas.run("INSERT INTO orders VALUES (?, 1, 1), (?, 2, 3)", atlas.keyOn(shard), atlas.keyOn(shard));
        }
        atlas.run("UPDATE categories SET id = 9 WHERE id = 1");
        atlas.run("DELETE FROM categories WHERE id = 2");
        assertThat(atlas.cluster.everywhere("SELECT category FROM orders")).containsExactly("9", "9", "9");
    }

    @Test
    void aSeedInAnotherShardsCopyOfAnUnshardedTableForbidsNothing() {
        atlas.cluster.on("s1").sql("INSERT INTO offices VALUES ('FR')").update();
        assertThat(atlas.run("DELETE FROM countries WHERE code = 'FR'")).isEqualTo(1);
    }

    @Test
    void anotherRoleCanWriteWhatItHasBeenGranted() throws SQLException {
        String role = "clerk_" + databaseOf("home");
        try (Psql admin = new Psql(Servers.shared().connectAsSuperuser("postgres"))) {
            admin.run("CREATE ROLE " + role + " ROLE "
                    + atlas.cluster.databases.get("home").username());
        }
        atlas.cluster
                .databases
                .values()
                .forEach(shard -> shard.execute("GRANT UPDATE (visits) ON countries TO " + role));
        try (Connection connection = atlas.transaction(TRANSACTION_READ_COMMITTED)) {
            connection.createStatement().execute("SET LOCAL ROLE " + role);
            connection.createStatement().execute("UPDATE countries SET visits = 3");
            connection.commit();
        }
        assertThat(atlas.cluster.everywhere("SELECT visits FROM countries")).containsOnly("3");
    }

    @Test
    void concurrentWritersNeitherDivergeNorDeadlock() {
        List<CompletableFuture<Void>> writers = IntStream.range(0, 4)
                .mapToObj(writer -> CompletableFuture.runAsync(
                        () -> {
                            List<String> codes = writer % 2 == 0 ? List.of("DE", "FR") : List.of("FR", "DE");
                            for (int i = 0; i < 8; i++) {
                                atlas.app.inTransaction(writer, TRANSACTION_READ_COMMITTED, () -> {
                                    for (String code : codes) {
                                        int seen = Integer.parseInt(atlas.read(
                                                        "SELECT visits FROM countries WHERE code = ? FOR UPDATE", code)
                                                .getFirst());
                                        atlas.run("UPDATE countries SET visits = ? WHERE code = ?", seen + 1, code);
                                    }
                                    return true;
                                });
                            }
                        },
                        Threads.named("writer")))
                .toList();
        writers.forEach(CompletableFuture::join);
        assertThat(atlas.cluster.everywhere("SELECT visits FROM countries")).containsOnly("32");
    }

    @Test
    void aSnapshotThatMissedAWriteOnOneShardMustTryAgain() throws SQLException {
        try (Connection connection = atlas.transaction(TRANSACTION_REPEATABLE_READ)) {
            connection.createStatement().execute("SELECT FROM customers WHERE id = " + atlas.keyOn("s1"));
            atlas.run("INSERT INTO tags VALUES ('new')");
            assertThatThrownBy(() -> connection.createStatement().execute("DELETE FROM tags"))
                    .isInstanceOfSatisfying(
                            SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("40001"));
        }
    }

    @Test
    void anUpdateDoesNotWaitForRowsThatReferToIt() throws SQLException {
        try (Connection open = atlas.transaction(TRANSACTION_READ_COMMITTED)) {
            open.createStatement().execute("INSERT INTO customers VALUES (" + atlas.keyOn("s1") + ", 'DE')");
            assertThat(atlas.run("UPDATE countries SET visits = 1 WHERE code = 'DE'"))
                    .isEqualTo(1);
        }
    }

    @Test
    void aWriterThatWaitsItsTurnKeepsToItsTimeout() throws SQLException {
        try (Connection first = atlas.transaction(TRANSACTION_READ_COMMITTED);
                Connection second = atlas.app.dataSource.getConnection()) {
            first.createStatement().execute("DELETE FROM tags");
            Statement statement = second.createStatement();
            statement.setQueryTimeout(1);
            assertThatThrownBy(() -> statement.execute("DELETE FROM cities"))
                    .hasMessageContaining("canceling statement");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"home", "s1"})
    void postgresRefusesAWriteOnOneShard(String shard) {
        try (Psql psql = Psql.to(atlas.cluster.databases.get(shard))) {
            assertThat(Stream.of(
                                    "INSERT INTO tags VALUES ('x')",
                                    "UPDATE tags SET weight = 2",
                                    "DELETE FROM tags",
                                    "TRUNCATE tags",
                                    "BEGIN; SET LOCAL session_replication_role = replica; DELETE FROM tags")
                            .map(psql::outcomeOf))
                    .containsOnly("RS007");
        }
    }

    @Test
    void postgresRefusesAShardedTablesTriggerEvenAfterAProperWrite() throws SQLException {
        Database home = atlas.cluster.databases.get("home");
        home.execute("""
                CREATE FUNCTION hidden() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'DELETE FROM ta' || 'gs'; RETURN NULL; END $$;
                CREATE TRIGGER hidden AFTER INSERT ON customers EXECUTE FUNCTION hidden()
                """);
        try (Connection connection = atlas.transaction(TRANSACTION_READ_COMMITTED)) {
            connection.createStatement().execute("UPDATE countries SET visits = 1");
            assertThatThrownBy(() -> connection
                            .createStatement()
                            .execute("INSERT INTO customers VALUES (" + atlas.keyOn("home") + ")"))
                    .hasMessageContaining("tags is a reference table, and this write would reach only shard home");
        } finally {
            home.execute("DROP FUNCTION hidden CASCADE");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            INSERT INTO tags SELECT country FROM customers WHERE id = 1                 | writes reference table tags and also uses sharded table customers
            WITH t AS (INSERT INTO tags VALUES ('x')) INSERT INTO customers VALUES (1)  | Use one statement for each
            UPDATE customers SET country = add_tag('x') WHERE id = 1                    | writes reference table tags
            TRUNCATE tags, orders                                                       | Use one statement for each
            ALTER TABLE tags ADD note text                                              | reference table tags, and would reach only one shard. Put it in a migration
            DELETE FROM tags; DROP TABLE tags                                           | Put it in a migration
            """)
    void whatCouldNotReachEveryShardAlikeIsRefusedWithItsCure(String sql, String message) {
        assertThat((Throwable) atlas.failureOf(sql))
                .isInstanceOf(StatementRefusedException.class)
                .hasMessageContaining(message);
    }

    @Test
    void aShardWhoseRowsWereChangedBehindTheTriggersFailsWritesUntilAStartMendsIt() {
        atlas.cluster.databases.get("s2").execute("SET ringshard.reference = copy; UPDATE countries SET visits = 7");
        assertThat((Throwable) atlas.failureOf("UPDATE countries SET visits = visits + 1"))
                .hasMessageContaining("reference table countries would have different rows on shard s2 and on home");
        atlas.cluster.startInstance().close();
        assertThat(atlas.run("UPDATE countries SET visits = visits + 1")).isEqualTo(2);
    }

    private static String databaseOf(String shard) {
        return atlas.cluster
                .on(shard)
                .sql("SELECT current_database()")
                .query(String.class)
                .single();
    }
}
