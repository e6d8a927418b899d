package dev.ringshard.rebalancer.lobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.jdbc.SqlFunction;
import dev.ringshard.rebalancer.Instance;
import dev.ringshard.rebalancer.TestCluster;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.repair.Audit;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import dev.ringshard.testkit.PostgresServer;
import java.sql.Blob;
import java.sql.Connection;
import java.sql.JDBCType;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** A cluster with tables that refer to large objects. By default its server cannot prepare transactions. */
final class DocumentCluster implements AutoCloseable {
    private static final PostgresServer DEFAULT_SERVER = PostgresCluster.builder()
            .durable(false)
            .setting("max_prepared_transactions", "0")
            .start()
            .server(0);

    private static final String SCHEMA = """
            CREATE TABLE documents (k bigint PRIMARY KEY, title text, content oid, body text);
            CREATE TABLE attachments (id int PRIMARY KEY, content oid);
            CREATE VIEW attachment_contents AS SELECT id, lo_get(content) AS bytes FROM attachments;
            CREATE VIEW document_contents AS SELECT k, lo_get(content) AS bytes FROM documents;
            CREATE FUNCTION read_object(oid) RETURNS bytea LANGUAGE sql AS 'SELECT lo_get($1)';
            CREATE FUNCTION create_local_object() RETURNS oid LANGUAGE sql AS 'SELECT lo_create(0)';
            """;

    final TestCluster cluster;
    final Instance instance;
    private final PostgresServer server;

    DocumentCluster() {
        this(DEFAULT_SERVER);
    }

    DocumentCluster(PostgresServer server) {
        this.server = server;
        cluster = new TestCluster(
                server.createDatabase(), SCHEMA, new TableSettings(Map.of("documents", "k"), List.of()));
        instance = cluster.startInstance();
        cluster.startRebalancer();
    }

    void addShard(String name) {
        Database database = server.createDatabase();
        database.execute(SCHEMA);
        cluster.addShard(name, database);
    }

    void rebalance() {
        Job job = cluster.rebalance();
        assertThat(job.state()).as(job.error()).isEqualTo(Job.State.DONE);
        await().until(() ->
                instance.router.view().cluster().revision() == cluster.state().revision());
    }

    void executeOn(String shard, String sql) {
        cluster.databases.get(shard).execute(sql);
    }

    List<String> listAuditProblems() {
        return new Audit(cluster.connector)
                .run().findings().stream()
                        .map(finding -> finding.problem() + " " + finding.cure())
                        .toList();
    }

    /** Commits {@code work} under {@code key}, which may be null. */
    <T> T runInTransaction(Long key, SqlFunction<Connection, T> work) throws SQLException {
        try (Connection connection = instance.dataSource.getConnection()) {
            if (key != null) {
                connection.setShardingKey(instance.dataSource
                        .createShardingKeyBuilder()
                        .subkey(key, JDBCType.BIGINT)
                        .build());
            }
            connection.setAutoCommit(false);
            T result = work.apply(connection);
            connection.commit();
            return result;
        }
    }

    /** Returns the content of the large object in the query's second column, by its first column. */
    Map<Long, String> readContents(String sql) throws SQLException {
        return runInTransaction(null, connection -> {
            Map<Long, String> contents = new TreeMap<>();
            for (ResultSet rows = connection.createStatement().executeQuery(sql); rows.next(); ) {
                contents.put(rows.getLong(1), readText(rows.getBlob(2)));
            }
            return contents;
        });
    }

    String readContent(long key, String column) throws SQLException {
        return readContents("SELECT k, " + column + " FROM documents WHERE k = " + key)
                .get(key);
    }

    static String readText(Blob blob) throws SQLException {
        return new String(blob.getBytes(1, (int) blob.length()), UTF_8);
    }

    static String queryString(Connection connection, String sql) throws SQLException {
        ResultSet row = connection.createStatement().executeQuery(sql);
        row.next();
        return row.getString(1);
    }

    static void assertRefused(ThrowingCallable call, String expectedText) {
        assertThatThrownBy(call).isInstanceOf(StatementRefusedException.class).hasMessageContaining(expectedText);
    }

    @Override
    public void close() throws Exception {
        cluster.close();
    }
}
