package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.rebalancer.repair.Audit;
import dev.ringshard.rebalancer.repair.Finding;
import dev.ringshard.rebalancer.repair.Finding.Kind;
import dev.ringshard.testkit.Database;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class AuditTest {

    private static final String AS_MOVER =
            "SET session_replication_role = replica; SET ringshard.mover = on; SET ringshard.reference = copy; ";

    @AutoClose
    private final Estate estate = new Estate();

    private final Map<Milestone, Audit.Report> duringTheJob = new ConcurrentHashMap<>();

    @BeforeAll
    void growToTwoShards() {
        estate.app.jdbc.sql("INSERT INTO countries VALUES ('fr')").update();
        Set<Milestone> audited = Set.of(
                Milestone.TABLE_COPIED, Milestone.HONOURED, Milestone.GONE, Milestone.OPENED, Milestone.PUBLISHED);
        estate.cluster.listener = (move, milestone) -> {
            if (audited.contains(milestone)) {
                duringTheJob.computeIfAbsent(milestone, each -> estate.audit.run());
            }
        };
        estate.grow("s1");
    }

    @Test
    void aRunningJobRaisesNoAlarm() {
        assertThat(duringTheJob)
                .hasSize(5)
                .allSatisfy((milestone, report) -> assertThat(report.findings()).isEmpty());
        assertThat(duringTheJob.get(Milestone.TABLE_COPIED).skipped())
                .singleElement()
                .asString()
                .contains("s1", "without its indexes");
        assertThat(duringTheJob.get(Milestone.GONE).skipped()).isEmpty();
    }

    @Test
    void allFaultsAreReportedAtOnceAndTheirCuresWork() {
        Database s1 = estate.cluster.databases.get("s1");
        long homes = estate.keyOn("home");
        estate.home.execute("ALTER TABLE late_notes DISABLE TRIGGER ringshard_guard");
        s1.execute(AS_MOVER + """
                INSERT INTO notes VALUES (%d, 1, 'secret'), (NULL, 1, 'secret');
                INSERT INTO countries VALUES ('secret');
                DROP TRIGGER ringshard_truncate ON early_notes;
                ALTER TABLE countries DISABLE TRIGGER ringshard_reference;
                ALTER TABLE accounts ADD extra int;
                ALTER SEQUENCE tickets_id_seq MINVALUE 1
                """.formatted(homes));

        Audit.Report report = estate.audit.run();

        assertThat(report.clean()).isFalse();
        assertThat(report.findings())
                .extracting(Finding::kind, Finding::shard, Finding::table)
                .containsExactlyInAnyOrder(
                        tuple(Kind.GUARD, "home", "notes"),
                        tuple(Kind.GUARD, "s1", "notes"),
                        tuple(Kind.GUARD, "s1", "countries"),
                        tuple(Kind.SCHEMA, "s1", "accounts"),
                        tuple(Kind.ROWS, "s1", "notes"),
                        tuple(Kind.ROWS, "s1", "notes"),
                        tuple(Kind.REFERENCE, "s1", "countries"),
                        tuple(Kind.SEQUENCE, "s1", "tickets"));
        assertThat(report.toString())
                .contains("late_notes", "early_notes", "column extra", "1 row(s)", "is NULL")
                .doesNotContain("secret");
        assertThat(estate.audit.run()).as("it has mended nothing").isEqualTo(report);

        s1.execute(AS_MOVER + "DELETE FROM notes; ALTER TABLE accounts DROP extra");
        estate.start().close();
        estate.assertClean();
    }

    @Test
    void aShardThatDisagreesWithTheCatalogIsAFindingAndStopsNewInstances() {
        Database s1 = estate.cluster.databases.get("s1");
        s1.execute("UPDATE ringshard.transfer SET state = 'dropped'");
        try {
            assertThat(estate.audit.run().findings())
                    .extracting(Finding::kind, Finding::shard)
                    .containsExactly(tuple(Kind.OWNERSHIP, "s1"), tuple(Kind.ROWS, "s1"));
            assertThatThrownBy(estate::start).hasMessageContaining("Shard s1 and the catalog disagree");
        } finally {
            s1.execute("UPDATE ringshard.transfer SET state = 'open'");
        }
    }

    @Test
    void anUnreachableShardIsOneFindingAmongTheOthers() {
        String limit = "ALTER DATABASE " + estate.cluster.databases.get("s1").name() + " CONNECTION LIMIT ";
        estate.home.execute(limit + "0; ALTER TABLE accounts DISABLE TRIGGER ringshard_guard");
        try {
            assertThat(estate.audit.run().findings())
                    .extracting(Finding::kind, Finding::shard)
                    .containsExactly(tuple(Kind.GUARD, "home"), tuple(Kind.UNREACHABLE, "s1"));
        } finally {
            estate.home.execute(limit + "-1; ALTER TABLE accounts ENABLE TRIGGER ringshard_guard");
        }
    }
}
