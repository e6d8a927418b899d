package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

import dev.ringshard.jdbc.Sql;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Awkward tables go to a second shard and back while they are written to, and end up as on an unsharded database. */
class SchemasTest {

    private static final String TABLES = Sql.resource(SchemasTest.class, "schemas/tables.sql");
    private static final String ROWS = Sql.resource(SchemasTest.class, "schemas/rows.sql");
    private static final String WRITES = Sql.resource(SchemasTest.class, "schemas/writes.sql");

    /** Higher keys are never written to, so that the bulk copy alone must carry them. */
    private static final int WRITTEN_KEYS = 30;

    private static final Set<Milestone> WRITE_AT = EnumSet.of(
            Milestone.CAPTURED, Milestone.DRAIN_APPLIED, Milestone.VERIFIED, Milestone.ANNOUNCED, Milestone.HONOURED);

    private final Map<String, String> keys = new LinkedHashMap<>();
    private final Map<String, Psql> writers = new HashMap<>();
    private final AtomicInteger rounds = new AtomicInteger();
    private final Database unsharded = Servers.shared().createDatabase();
    private int replayed;

    SchemasTest() {
        Pattern.compile("CREATE TABLE (\\w+) \\(")
                .matcher(TABLES)
                .results()
                .forEach(table -> keys.put(table.group(1), "k"));
        keys.remove("late_events");
        keys.put("\"Back Office\".\"Order \"\"Lines\"\" 100%s?\"", "\"Key\"");
        unsharded.execute(TABLES + ROWS);
    }

    @Test
    void everyKindOfTableMovesIntact() throws Exception {
        moveThereAndBack(Servers.shared().createDatabase());
    }

    @Test
    void everyKindOfTableMovesIntactBetweenMajorVersions() throws Exception {
        try (PostgresCluster newest =
                PostgresCluster.builder().embedded().durable(false).start()) {
            Database other = newest.server(0).createDatabase();
            assumeThat(major(other))
                    .as("it takes an installed PostgreSQL of another major version")
                    .isNotEqualTo(major(unsharded));
            moveThereAndBack(other);
        }
    }

    private void moveThereAndBack(Database second) throws Exception {
        try (TestCluster cluster = new TestCluster(TABLES + ROWS, keys)) {
            second.execute(TABLES + "ALTER TABLE shuffled DROP a; ALTER TABLE shuffled ADD a int");
            cluster.startInstance();
            cluster.startRebalancer();
            cluster.addShard("s1", second);
            cluster.databases.forEach((shard, database) ->
                    writers.put(shard, cluster.closing(Psql.to(database)).run("""
                    SET TimeZone = 'Pacific/Chatham'; SET IntervalStyle = 'sql_standard';
                    SET extra_float_digits = -5; SET bytea_output = 'escape'
                    """)));

            rebalanceWhileWriting(cluster);
            assertThat(cluster.on("s1")
                            .sql("SELECT count(*) FROM owners")
                            .query(Long.class)
                            .single())
                    .isBetween(10L, 30L);
            cluster.shards.remove("s1");
            rebalanceWhileWriting(cluster);
            assertThat(cluster.state().shards()).containsOnlyKeys("home");
        }
    }

    private void rebalanceWhileWriting(TestCluster cluster) {
        Ring ring = cluster.state().ring();
        AtomicInteger tablesInLastDrain = new AtomicInteger();
        cluster.listener = (move, milestone) -> {
            if (WRITE_AT.contains(milestone)) {
                write(ring);
            } else if (milestone == Milestone.GATE_CLOSED) {
                tablesInLastDrain.set(writers.get(move.source())
                        .strings("SELECT DISTINCT table_id FROM ringshard.change")
                        .size());
            }
        };

        Job job = cluster.rebalance();

        assertThat(job.error()).isNull();
        assertThat(job.state()).isEqualTo(Job.State.DONE);
        assertThat(tablesInLastDrain).hasValue(keys.size());
        cluster.assertNoCopies();
        write(cluster.state().ring());
        assertSameAsUnsharded(cluster);
    }

    private void write(Ring ring) {
        int round = rounds.getAndIncrement();
        ring.rangesByShard().forEach((shard, owned) -> writers.get(shard).run(writes(round, owned)));
    }

    /** A round takes a third of the keys, so that the next round cannot make up for a write that was lost. */
    private static String writes(int round, Ranges owned) {
        String written = IntStream.rangeClosed(1, WRITTEN_KEYS)
                .filter(key -> key % 3 == round % 3 && owned.contains(KeyFamily.INTEGER.token(key)))
                .mapToObj(String::valueOf)
                .collect(Collectors.joining(",", "'{", "}'::bigint[]"));
        return WRITES.replace(":keys", written)
                .replace(":new", String.valueOf(100 + round))
                .replaceAll(":n\\b", String.valueOf(round));
    }

    private void assertSameAsUnsharded(TestCluster cluster) {
        try (Psql expected = Psql.to(unsharded);
                Psql home = Psql.to(cluster.databases.get("home"));
                Psql s1 = Psql.to(cluster.databases.get("s1"))) {
            for (; replayed < rounds.get(); replayed++) {
                expected.run(writes(replayed, Ranges.ALL));
            }
            for (String table : keys.keySet()) {
                String rows = "SELECT " + (table.equals("shuffled") ? "(k, a, b)" : "whole") + "::text FROM " + table
                        + " whole";
                assertThat(Stream.concat(home.strings(rows).stream(), s1.strings(rows).stream()))
                        .as(table)
                        .isNotEmpty()
                        .containsExactlyInAnyOrderElementsOf(expected.strings(rows));
            }
        }
    }

    private static int major(Database database) throws SQLException {
        try (Connection connection = database.connect()) {
            return connection.getMetaData().getDatabaseMajorVersion();
        }
    }
}
