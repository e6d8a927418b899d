package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.StringReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** Writes that go straight to shard s1, as with psql. In the SQL, OWN and ALSO are its keys, and FOREIGN is home's. */
class GuardTest {

    private static final Cluster CLUSTER = Cluster.of(2);
    private static UnaryOperator<String> withKeys;

    @BeforeAll
    static void start() {
        try (App app = CLUSTER.app()
                .table("notes", "owner")
                .table("events", "owner")
                .schema("""
                CREATE TABLE notes (owner bigint, body text);
                CREATE TABLE events (owner bigint, day int) PARTITION BY RANGE (day);
                CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10)
                """)
                .start()) {
            long[] own = app.keysOn("s1").limit(2).toArray();
            long foreign = app.keyOn("home");
            withKeys = sql ->
                    sql.replace("OWN", "" + own[0]).replace("ALSO", "" + own[1]).replace("FOREIGN", "" + foreign);
        }
        CLUSTER.database("s1").execute(withKeys.apply("INSERT INTO notes VALUES (OWN, 'first')"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            RS001 | INSERT INTO notes VALUES (ALSO), (FOREIGN)
            RS001 | INSERT INTO events VALUES (FOREIGN, 1)
            RS001 | INSERT INTO early VALUES (FOREIGN, 1)
            RS001 | CREATE TABLE late PARTITION OF events DEFAULT; INSERT INTO late VALUES (FOREIGN, 11)
            RS001 | SET session_replication_role = replica; INSERT INTO notes VALUES (FOREIGN)
            RS001 | SET session_replication_role = replica; INSERT INTO early VALUES (FOREIGN, 1)
            RS001 | SET ringshard.mover = on; INSERT INTO notes VALUES (FOREIGN)
            RS002 | INSERT INTO notes VALUES (NULL)
            RS002 | UPDATE notes SET owner = NULL
            RS003 | UPDATE notes SET owner = ALSO
            RS003 | SET session_replication_role = replica; UPDATE notes SET owner = FOREIGN
            """)
    void aWriteThatBreaksOwnershipIsRefused(String sqlState, String sql) {
        assertThatThrownBy(() -> CLUSTER.database("s1").execute(withKeys.apply(sql)))
                .cause()
                .isInstanceOfSatisfying(
                        SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo(sqlState));
        assertThat(CLUSTER.everywhere("SELECT owner FROM notes UNION ALL SELECT owner FROM events"))
                .containsExactly(withKeys.apply("s1:OWN"));
    }

    @Test
    void copyIsGuarded() throws SQLException {
        try (Connection connection = CLUSTER.database("s1").connect()) {
            CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
            assertThatThrownBy(() ->
                            copy.copyIn("COPY notes (owner) FROM STDIN", new StringReader(withKeys.apply("FOREIGN\n"))))
                    .hasMessageContaining("shard s1 does not own");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"RESET ROLE", "CREATE ROLE typist; GRANT ALL ON notes TO typist; SET ROLE typist"})
    void otherRolesWriteOwnedRowsAndNoOthers(String becomeRole) throws SQLException {
        try (Connection connection =
                        Cluster.SERVER.connectAsSuperuser(CLUSTER.database("s1").name());
                Statement statement = connection.createStatement()) {
            connection.setAutoCommit(false);
            statement.execute(becomeRole);
            assertThat(statement.executeUpdate(withKeys.apply("INSERT INTO notes VALUES (ALSO)")))
                    .isOne();
            assertThat(statement.executeUpdate("UPDATE notes SET owner = owner, body = 'second'"))
                    .isEqualTo(2);
            assertThatThrownBy(() -> statement.execute(withKeys.apply("INSERT INTO notes VALUES (FOREIGN)")))
                    .hasMessageContaining("shard s1 does not own");
        }
    }
}
