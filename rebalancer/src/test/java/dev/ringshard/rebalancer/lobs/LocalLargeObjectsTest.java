package dev.ringshard.rebalancer.lobs;

import static dev.ringshard.rebalancer.lobs.DocumentCluster.assertRefused;
import static dev.ringshard.rebalancer.lobs.DocumentCluster.queryString;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.jdbc.Sql;
import dev.ringshard.ownership.Identity;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import java.io.StringReader;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** Large objects with an OID from one server's counter: those of an existing database, and those of earlier releases. */
class LocalLargeObjectsTest {
    private static final long FIRST_OID = 20_000;
    private static final String GATHERED_SQL = "SELECT k, %s FROM documents ORDER BY title, k::text";

    private final DocumentCluster documents = new DocumentCluster();
    private final Map<Long, String> expected = new TreeMap<>();
    private final Map<String, Long> lastOids = new HashMap<>();

    @AfterEach
    void stopCluster() throws Exception {
        documents.close();
    }

    @Test
    void anExistingDatabaseKeepsItsObjectsOnHomeWhenItsRowsMove() throws SQLException {
        insertLocalDocuments(1, 20);
        documents.addShard("s1");
        documents.executeOn("home", """
                CREATE FUNCTION unlink_content() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM lo_unlink(OLD.content); RETURN OLD; END';
                CREATE TRIGGER unlink_content AFTER DELETE ON documents FOR EACH ROW EXECUTE FUNCTION unlink_content();
                ALTER TABLE documents ALTER content SET DEFAULT lo_creat(-1)
                """);
        assertThat(documents.cluster.jobs.preview(null).problems())
                .anyMatch(problem -> problem.contains("large object"));
        documents.executeOn("home", "DROP FUNCTION unlink_content CASCADE");
        assertThat(documents.cluster.jobs.preview(null).problems())
                .anyMatch(problem -> problem.contains("large object"));
        documents.executeOn("home", "ALTER TABLE documents ALTER content DROP DEFAULT");

        documents.rebalance();

        assertAllReadable();
        assertThat(documents.cluster.everywhere("SELECT oid FROM pg_largeobject_metadata"))
                .hasSize(20);
    }

    @Test
    void collidingObjectsAreReadByTheirRowsShardUntilAJobCopiesThemToHome() throws SQLException {
        documents.addShard("s1");
        documents.rebalance();
        insertLocalDocuments(1, 20);
        repeatFormatUpgrade();
        long key = documents.instance.keyOn("s1");

        assertThat(documents.readContents("SELECT k, content FROM documents ORDER BY k"))
                .isEqualTo(expected);
        assertThat(documents.readContent(key, "body::oid")).isEqualTo(expected.get(key));
        documents.runInTransaction(key, connection -> {
            assertThat(queryString(connection, "SELECT convert_from(lo_get(" + FIRST_OID + "), 'UTF8')"))
                    .isEqualTo(expected.get(key));
            assertThat(connection
                            .unwrap(PGConnection.class)
                            .getLargeObjectAPI()
                            .open(FIRST_OID)
                            .read(100))
                    .asString(UTF_8)
                    .isEqualTo(expected.get(key));
            return true;
        });
        assertRefused(
                () -> documents.readContents(GATHERED_SQL.formatted("content")), "does not identify one large object");
        assertRefused(() -> runQuery(null, "SELECT lo_get(" + FIRST_OID + ")"), "does not identify one large object");
        assertRefused(() -> runQuery(key, "SELECT read_object(" + FIRST_OID + ")"), "shard s1 has large objects");
        assertRefused(
                () -> documents.runInTransaction(
                        key,
                        connection -> connection
                                .unwrap(PGConnection.class)
                                .getCopyAPI()
                                .copyOut("COPY (SELECT lo_get(" + FIRST_OID + ")) TO STDOUT")),
                "shard s1 has large objects");
        assertRefused(() -> runQuery(key, "SELECT lo_unlink(" + FIRST_OID + ")"), "cannot be changed or unlinked");
        assertThat(documents.listAuditProblems()).isEmpty();

        documents.addShard("s2");
        documents.cluster.shards.put("s1", null, 0.0);
        Job refused = documents.cluster.rebalance();
        assertThat(refused.state()).isEqualTo(Job.State.FAILED);
        Matcher declaration =
                Pattern.compile("INSERT INTO [^)]*'body', true\\)").matcher(refused.error());
        assertThat(declaration.find()).as(refused.error()).isTrue();
        documents.executeOn("home", declaration.group());
        documents.rebalance();

        assertAllReadable();
        documents.executeOn("s1", "SELECT lo_unlink(oid) FROM pg_largeobject_metadata");
        assertAllReadable();
    }

    @Test
    void aMovedRowWhoseOidMeansTwoObjectsIsRefusedAndReportedUntilItIsWrittenAgain() throws SQLException {
        insertLocalDocuments(1, 20);
        documents.executeOn("home", "UPDATE documents SET content = NULL");
        documents.addShard("s1");
        documents.rebalance();
        long key = documents.instance.keyOn("s1");
        documents.executeOn("s1", "SELECT lo_from_bytea(body::oid, 'another tenant') FROM documents WHERE k = " + key);
        repeatFormatUpgrade();

        assertRefused(
                () -> documents.readContent(key, "body"), "Shards home and s1 each have a different large object");
        assertThat(documents.listAuditProblems())
                .singleElement()
                .asString()
                .contains("documents.body has 1 value(s) on shard s1 that do not identify");
        documents.addShard("s2");
        assertThat(documents.cluster.rebalance().error())
                .contains("documents.body has 1 value(s) on shard s1 that do not identify");

        documents.runInTransaction(key, connection -> {
            PreparedStatement update = connection.prepareStatement("UPDATE documents SET body = ? WHERE k = " + key);
            update.setClob(1, new StringReader(expected.get(key)));
            return update.executeUpdate();
        });
        documents.rebalance();
        assertThat(documents.readContents(GATHERED_SQL.formatted("body"))).isEqualTo(expected);
        assertThat(documents.listAuditProblems()).isEmpty();

        // An object with the same reserved OID on the row's shard makes even a new reference ambiguous.
        documents.executeOn(
                documents.instance.shards.shardOf(key),
                "SELECT lo_from_bytea(body::oid, 'another tenant') FROM documents WHERE k = " + key);
        assertRefused(() -> documents.readContent(key, "body"), "does not identify one large object");
        assertRefused(
                () -> documents.readContents(GATHERED_SQL.formatted("body")), "does not identify one large object");
    }

    @Test
    void anObjectThatIsCreatedOnASourceDuringAJobStopsTheHandOver() throws SQLException {
        documents.addShard("s1");
        documents.rebalance();
        documents.executeOn("home", "INSERT INTO ringshard.large_object_column VALUES ('documents', 'body', true)");
        documents.cluster.shards.remove("s1");
        documents.cluster.listener = (move, milestone) -> {
            if (milestone == Milestone.VERIFIED && expected.isEmpty()) {
                insertLocalDocuments(1, 20);
            }
        };

        assertThat(documents.cluster.rebalance().error())
                .contains("shard s1 has large objects that this job has not checked");
        assertThat(documents.readContents("SELECT k, content FROM documents")).isEqualTo(expected);

        documents.rebalance();
        assertThat(documents.cluster.state().shards()).containsOnlyKeys("home");
        assertAllReadable();

        // If an earlier release had removed that shard, its objects would be lost, and their OIDs would mean home's.
        insertLocalDocuments(21, 21);
        repeatFormatUpgrade();
        assertRefused(() -> documents.readContent(21, "content"), "Shard s1 was removed by an earlier release");
        documents.executeOn("home", "DELETE FROM ringshard.unchecked_arrival WHERE peer = 's1'");
        assertThat(documents.readContent(21, "content")).isEqualTo(expected.get(21L));
    }

    @Test
    void aJobWithoutMovesMakesCollidingObjectsReadableInAGatheredResult() throws SQLException {
        documents.addShard("s1");
        documents.rebalance();
        insertLocalDocuments(1, 20);
        documents.executeOn("home", "INSERT INTO ringshard.large_object_column VALUES ('documents', 'body', true)");

        documents.rebalance();

        assertAllReadable();
        assertThat(documents.cluster.everywhere("SELECT k FROM documents WHERE content::text <> body"))
                .isEmpty();
    }

    @Test
    void aReferenceToAnUnlinkedObjectDoesNotResolveToAnotherShardsObject() {
        documents.addShard("s1");
        documents.rebalance();
        insertLocalDocuments(1, 20);
        documents.executeOn("s1", "SELECT lo_unlink(oid) FROM pg_largeobject_metadata");

        assertThatThrownBy(() -> documents.readContent(documents.instance.keyOn("s1"), "content"))
                .hasFieldOrPropertyWithValue("SQLState", "42704");
    }

    private void assertAllReadable() throws SQLException {
        assertThat(documents.readContents("SELECT k, content FROM documents")).isEqualTo(expected);
        assertThat(documents.readContents(GATHERED_SQL.formatted("body"))).isEqualTo(expected);
        assertThat(documents.listAuditProblems()).isEmpty();
    }

    /** Creates each object on its row's shard. Every shard counts from {@link #FIRST_OID}. */
    private void insertLocalDocuments(long firstKey, long lastKey) {
        for (long key = firstKey; key <= lastKey; key++) {
            String shard = documents.instance.shards.shardOf(key);
            long oid = lastOids.merge(shard, FIRST_OID, (last, _) -> last + 1);
            expected.put(key, "document " + key);
            documents.executeOn(
                    shard,
                    "INSERT INTO documents VALUES (%d, 'title', lo_from_bytea(%d, 'document %1$d'), %2$d)"
                            .formatted(key, oid));
        }
    }

    /** Discards what the shards recorded while rows moved, which an earlier release did not record. */
    private void repeatFormatUpgrade() {
        for (String shard : documents.cluster.state().shards().keySet()) {
            documents.executeOn(shard, """
                    DROP FUNCTION ringshard.allocate_large_object_oid, ringshard.record_departure CASCADE;
                    DROP TABLE ringshard.large_object_departure, ringshard.unchecked_arrival,
                               ringshard.large_object_conversion, ringshard.large_object_column CASCADE;
                    """ + Sql.resource(Identity.class, "format/V6__large_objects.sql"));
        }
    }

    private String runQuery(Long key, String sql) throws SQLException {
        return documents.runInTransaction(key, connection -> queryString(connection, sql));
    }
}
