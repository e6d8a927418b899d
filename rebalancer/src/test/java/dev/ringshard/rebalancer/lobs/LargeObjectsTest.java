package dev.ringshard.rebalancer.lobs;

import static dev.ringshard.rebalancer.lobs.DocumentCluster.assertRefused;
import static dev.ringshard.rebalancer.lobs.DocumentCluster.queryString;
import static dev.ringshard.rebalancer.lobs.DocumentCluster.readText;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.rebalancer.Servers;
import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.sql.Blob;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Types;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.sql.rowset.serial.SerialBlob;
import javax.sql.rowset.serial.SerialClob;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.largeobject.LargeObject;
import org.postgresql.largeobject.LargeObjectManager;

/** Large objects that are created through Ringshard. */
class LargeObjectsTest {
    private static final String INSERT_SQL = "INSERT INTO documents (k, content) VALUES (?, ?)";

    private interface ContentSetter {
        void setContent(PreparedStatement statement, String content) throws SQLException;
    }

    private static DocumentCluster documents;
    private static long remoteKey;

    @BeforeAll
    static void startCluster() {
        documents = new DocumentCluster();
        documents.addShard("s1");
        documents.rebalance();
        remoteKey = documents.instance.keyOn("s1");
    }

    @AfterAll
    static void stopCluster() throws Exception {
        documents.close();
    }

    @BeforeEach
    void deleteRowsAndObjects() {
        documents.executeOn("s1", "DELETE FROM documents");
        documents.executeOn(
                "home",
                "DELETE FROM documents; DELETE FROM attachments; SELECT lo_unlink(oid) FROM pg_largeobject_metadata");
    }

    @Test
    void everySetterWorksAsTheFirstStatementAndEveryKindOfResultGivesTheRowsOwnContent() throws SQLException {
        List<ContentSetter> setters = List.of(
                (insert, text) -> insert.setBlob(2, new SerialBlob(text.getBytes(UTF_8))),
                (insert, text) -> insert.setBlob(2, openStream(text)),
                (insert, text) -> insert.setBlob(2, openStream(text + "rest"), text.getBytes(UTF_8).length),
                (insert, text) -> insert.setClob(2, new SerialClob(text.toCharArray())),
                (insert, text) -> insert.setClob(2, new StringReader(text)),
                (insert, text) -> insert.setClob(2, new StringReader(text + "rest"), text.length()),
                (insert, text) -> insert.setObject(2, new SerialBlob(text.getBytes(UTF_8))),
                (insert, text) -> insert.setObject(2, new SerialClob(text.toCharArray()), Types.CLOB),
                (insert, text) -> insert.setObject(2, openStream(text), Types.BLOB, 0));
        Map<Long, String> expected = new TreeMap<>();
        for (int i = 0; i < 2 * setters.size(); i++) {
            long key = i + 1L;
            ContentSetter setter = setters.get(i / 2);
            // The odd length of the prefix puts a surrogate pair on a chunk boundary.
            expected.put(key, "%03d".formatted(key) + "😀".repeat(i % 2 == 0 ? 1 : 140_000));
            documents.runInTransaction(null, connection -> {
                PreparedStatement insert = connection.prepareStatement(INSERT_SQL);
                setter.setContent(insert, expected.get(key));
                insert.setLong(1, key);
                return insert.executeUpdate();
            });
        }

        for (String order : List.of("", "ORDER BY k", "ORDER BY title, k::text")) {
            assertThat(documents
                            .readContents("SELECT k, content FROM documents " + order)
                            .equals(expected))
                    .as(order)
                    .isTrue();
        }
        documents.runInTransaction(null, connection -> {
            ResultSet row =
                    connection.createStatement().executeQuery("SELECT content, body FROM documents WHERE k = 1");
            row.next();
            assertThat(row.getClob("content").getCharacterStream()).isNotNull();
            assertThat(readText(row.getObject("content", Blob.class))).isEqualTo(expected.get(1L));
            assertThat(row.getClob("body")).isNull();
            return true;
        });
        assertThat(documents
                        .cluster
                        .on("s1")
                        .sql("SELECT oid FROM pg_largeobject_metadata")
                        .query()
                        .listOfRows())
                .isEmpty();
        assertThat(documents.listAuditProblems()).isEmpty();
    }

    @Test
    void aRollbackOrAFailedStatementLeavesNoObject() throws SQLException {
        try (Connection connection = documents.instance.dataSource.getConnection()) {
            connection.setAutoCommit(false);
            insertDocument(connection, remoteKey, "rolled back");
            connection.rollback();

            Savepoint savepoint = connection.setSavepoint();
            insertDocument(connection, remoteKey, "rolled back to a savepoint");
            connection.rollback(savepoint);
            connection.commit();

            insertDocument(connection, remoteKey, "first");
            assertThatThrownBy(() -> insertDocument(connection, remoteKey, "duplicate"))
                    .hasMessageContaining("duplicate key");
            connection.commit(); // As on one database, this rolls back.
        }
        assertThat(documents.cluster.everywhere("SELECT oid FROM pg_largeobject_metadata"))
                .isEmpty();
    }

    @Test
    void aRowDoesNotCommitIfItsObjectCannot() throws SQLException {
        try (Connection connection = documents.instance.dataSource.getConnection()) {
            connection.setAutoCommit(false);
            insertDocument(connection, remoteKey, "lost");
            documents.executeOn(
                    "home",
                    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction' AND query LIKE '%lo_from_bytea%'");

            assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
        }
        assertThat(documents.cluster.everywhere("SELECT k FROM documents")).isEmpty();
    }

    @Test
    void aTransactionReadsItsOwnObjectAndABlobEndsWithItsTransaction() throws SQLException {
        try (Connection connection = documents.instance.dataSource.getConnection()) {
            connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            connection.setAutoCommit(false);
            queryString(connection, "SELECT count(*) FROM attachments");
            insertDocument(connection, remoteKey, "own");
            Blob blob = selectBlob(connection, remoteKey);
            assertThat(readText(blob)).isEqualTo("own");
            connection.commit();

            assertThat(readText(selectBlob(connection, remoteKey))).isEqualTo("own");
            assertThatThrownBy(blob::length).hasMessageContaining("has ended");
        }
    }

    @Test
    void theManagerCreatesChangesAndUnlinksObjectsOnHome() throws SQLException {
        long oid = documents.runInTransaction(remoteKey, connection -> {
            LargeObjectManager manager = connection.unwrap(PGConnection.class).getLargeObjectAPI();
            long created = manager.createLO();
            try (LargeObject object = manager.open(created)) {
                object.write("created".getBytes(UTF_8));
            }
            connection
                    .createStatement()
                    .execute("INSERT INTO documents (k, content) VALUES (" + remoteKey + ", " + created + ")");
            return created;
        });
        documents.runInTransaction(
                remoteKey, connection -> selectBlob(connection, remoteKey).setBytes(1, "upd".getBytes(UTF_8)));
        assertThat(documents.readContent(remoteKey, "content")).isEqualTo("updated");

        assertRefused(
                () -> documents.runInTransaction(remoteKey, connection -> deleteDocument(connection, oid)),
                "max_prepared_transactions");
        assertThat(documents.readContent(remoteKey, "content")).isEqualTo("updated");

        try (Connection connection = documents.instance.dataSource.getConnection()) {
            connection.unwrap(PGConnection.class).getLargeObjectAPI().unlink(oid);
        }
        assertThat(documents.listAuditProblems())
                .singleElement()
                .asString()
                .contains("documents.content has 1 value(s) on shard s1 that refer to no large object");
    }

    @Test
    void aLockOnHomeIsNotReleasedBeforeTheRowCommits() {
        assertRefused(
                () -> documents.runInTransaction(null, connection -> {
                    queryString(connection, "SELECT pg_advisory_xact_lock(1)");
                    return insertDocument(connection, remoteKey, "locked");
                }),
                "max_prepared_transactions");
        assertThat(documents.cluster.everywhere(
                        "SELECT oid FROM pg_largeobject_metadata UNION ALL SELECT content FROM documents"))
                .isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"lo_from_bytea(0, '')", "pg_catalog.lo_create(0)", "lo_creat(-1)"})
    void sqlFunctionsRunOnHomeUnderAnyKey(String creation) throws SQLException {
        String oid = documents.runInTransaction(remoteKey, connection -> {
            String created = queryString(connection, "SELECT " + creation);
            connection
                    .createStatement()
                    .execute("INSERT INTO documents (k, body) VALUES (" + remoteKey + ", " + created + ")");
            return created;
        });
        documents.instance.shards.run(
                remoteKey,
                () -> documents
                        .instance
                        .jdbc
                        .sql("SELECT lo_put(?, 0, 'text')")
                        .param(Long.parseLong(oid))
                        .query()
                        .listOfRows());
        documents
                .instance
                .jdbc
                .sql("INSERT INTO attachments VALUES (1, " + oid + ")")
                .update();

        assertThat(documents.readContent(remoteKey, "body")).isEqualTo("text");
        for (String bytes : List.of(
                "lo_get(" + oid + ")",
                "read_object(" + oid + ")",
                "(SELECT bytes FROM attachment_contents)",
                "(SELECT lo_get(content) FROM attachments)")) {
            assertThat(documents.<String>runInTransaction(
                            remoteKey,
                            connection -> queryString(connection, "SELECT convert_from(" + bytes + ", 'UTF8')")))
                    .isEqualTo("text");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT lo_get(content) FROM documents",
                "SELECT lo_get(content) FROM documents WHERE k = 1",
                "SELECT read_object(content) FROM documents WHERE k = 1",
                "SELECT bytes FROM document_contents WHERE k = 1",
                "INSERT INTO documents (k, content) VALUES (1, lo_from_bytea(0, ''))",
                "DELETE FROM documents WHERE k = 1 RETURNING lo_unlink(content)",
                "SELECT create_local_object()",
                "SELECT set_config('app.object', lo_create(0)::text, true)",
                "SELECT lo_create(20000)"
            })
    void sqlThatCouldUseAnotherShardsObjectIsRefused(String sql) {
        for (Long key : new Long[] {null, 1L}) {
            assertThatThrownBy(() -> documents.runInTransaction(
                            key, connection -> connection.createStatement().execute(sql)))
                    .hasFieldOrPropertyWithValue("SQLState", "RS000")
                    .hasMessageContaining("large object");
        }
    }

    @Test
    void withPreparedTransactionsABatchSpansShardsAndAnUnlinkCommitsWithItsRow() throws Exception {
        try (DocumentCluster prepared = new DocumentCluster(Servers.shared())) {
            prepared.addShard("s1");
            prepared.rebalance();
            Map<Long, String> expected = new TreeMap<>();
            prepared.runInTransaction(null, connection -> {
                PreparedStatement insert = connection.prepareStatement(INSERT_SQL);
                for (long key = 1; key <= 10; key++) {
                    expected.put(key, "document " + key);
                    insert.setLong(1, key);
                    insert.setBlob(2, openStream(expected.get(key)));
                    insert.addBatch();
                }
                return insert.executeBatch();
            });
            prepared.runInTransaction(
                    null,
                    connection -> deleteDocument(
                            connection,
                            Long.parseLong(
                                    queryString(connection, "SELECT content FROM documents WHERE k = " + remoteKey))));
            expected.remove(remoteKey);

            assertThat(prepared.readContents("SELECT k, content FROM documents"))
                    .isEqualTo(expected);
            assertThat(prepared.cluster.everywhere("SELECT oid FROM pg_largeobject_metadata"))
                    .hasSize(9);
        }
    }

    private static boolean deleteDocument(Connection connection, long oid) throws SQLException {
        connection.createStatement().execute("DELETE FROM documents WHERE k = " + remoteKey);
        return connection.createStatement().execute("SELECT lo_unlink(" + oid + ")");
    }

    private static int insertDocument(Connection connection, long key, String content) throws SQLException {
        PreparedStatement insert = connection.prepareStatement(INSERT_SQL);
        insert.setLong(1, key);
        insert.setBlob(2, openStream(content));
        return insert.executeUpdate();
    }

    private static Blob selectBlob(Connection connection, long key) throws SQLException {
        ResultSet row = connection.createStatement().executeQuery("SELECT content FROM documents WHERE k = " + key);
        row.next();
        return row.getBlob(1);
    }

    private static ByteArrayInputStream openStream(String content) {
        return new ByteArrayInputStream(content.getBytes(UTF_8));
    }
}
