package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.ringshard.rebalancer.repair.Finding;
import dev.ringshard.rebalancer.repair.Finding.Kind;
import dev.ringshard.testkit.Database;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The unused copies of unsharded tables, and what the audit finds in sequences. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SchemaSafetyTest {

    @AutoClose
    private final Estate estate = new Estate();

    private Database shard;

    @BeforeAll
    void createUnshardedTables() {
        estate.grow("s1");
        shard = estate.cluster.databases.get("s1");
        estate.cluster.databases.values().forEach(database -> database.execute("""
                CREATE TABLE blocked (name text PRIMARY KEY, country text REFERENCES countries ON DELETE CASCADE);
                CREATE TABLE reasons (name text REFERENCES blocked) PARTITION BY LIST (name);
                CREATE TABLE other_reasons PARTITION OF reasons DEFAULT;
                CREATE FUNCTION count_blocked() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM public.blocked';
                CREATE MATERIALIZED VIEW blocked_count AS SELECT count_blocked();
                CREATE FUNCTION run(sql text) RETURNS int LANGUAGE plpgsql AS 'BEGIN EXECUTE sql; RETURN 1; END'
                """));
        assertThat(estate.audit.run().findings())
                .extracting(Finding::kind, Finding::shard, Finding::table)
                .contains(tuple(Kind.GUARD, "s1", "blocked"))
                .hasSize(4);
        estate.start().close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT count(*) FROM blocked",
                "SELECT FROM accounts WHERE NOT EXISTS (SELECT FROM reasons)",
                "TABLE other_reasons",
                "TABLE blocked_count",
                "INSERT INTO blocked VALUES ('a')",
                "INSERT INTO other_reasons VALUES (NULL)",
                "UPDATE blocked SET name = 'b'",
                "DELETE FROM blocked",
                "TRUNCATE reasons"
            })
    void dynamicSqlCannotUseAnUnusedCopy(String sql) {
        assertThatThrownBy(() -> estate.app.shards.run(
                        estate.keyOn("s1"),
                        () -> estate.app
                                .jdbc
                                .sql("SELECT run(?)")
                                .param(sql)
                                .query()
                                .singleValue()))
                .hasMessageContainingAll("RS000", "is not sharded, so its rows are on home");
    }

    @Test
    void maintenanceAndReferenceWritesStillWork(@TempDir Path directory) throws Exception {
        shard.execute("ANALYZE blocked; INSERT INTO reasons VALUES (NULL); DELETE FROM blocked");
        shard.execute("ALTER TABLE other_reasons ADD FOREIGN KEY (name) REFERENCES blocked");
        estate.app.jdbc.sql("INSERT INTO countries VALUES ('fr')").update();
        estate.app.jdbc.sql("DELETE FROM countries").update();
        estate.assertClean();

        Database restored =
                PgDump.of(shard, directory).restoreInto(Servers.shared().createDatabase());
        assertThatThrownBy(() -> restored.execute("SELECT run('TABLE blocked')"))
                .hasStackTraceContaining("is not sharded");
    }

    @Test
    void aPartitionThatWasDetachedByHandIsAFindingUntilItIsAttachedAgain() {
        estate.app
                .jdbc
                .sql("INSERT INTO notes VALUES (?, 1, '')")
                .param(estate.keyOn("s1"))
                .update();
        estate.cluster
                .databases
                .values()
                .forEach(database -> database.execute("ALTER TABLE notes DETACH PARTITION early_notes"));
        estate.start().close();

        assertThat(estate.audit.run().findings())
                .extracting(Finding::kind, Finding::shard, Finding::table)
                .containsExactly(tuple(Kind.ROWS, "s1", "early_notes"));

        estate.cluster
                .databases
                .values()
                .forEach(database -> database.execute(
                        "ALTER TABLE notes ATTACH PARTITION early_notes FOR VALUES FROM (0) TO (100)"));
        estate.start().close();
        estate.assertClean();
    }

    @Test
    void aSequenceThatWasSetBackIsAFindingAndItsCureWorks() {
        long key = estate.keyOn("s1");
        long firstId = estate.ticket(estate.app, key);
        long lastId = estate.ticket(estate.app, key);
        shard.execute("SELECT setval('tickets_id_seq', " + firstId + ")");

        Finding finding = estate.audit.run().findings().getFirst();
        assertThat(finding.problem()).contains("tickets_id_seq is behind stored values on shard s1");
        shard.execute(finding.cure().replaceAll("Run there: (.*\\))\\..*", "$1"));
        assertThat(estate.audit.run().findings().getFirst().problem()).contains("has no values left");

        estate.start().close();
        estate.assertClean();
        assertThat(estate.ticket(estate.app, key)).isGreaterThan(lastId);
    }
}
