package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.atomic.AtomicInteger;
import org.flywaydb.core.api.MigrationVersion;
import org.flywaydb.core.api.callback.BaseCallback;
import org.flywaydb.core.api.callback.Callback;
import org.flywaydb.core.api.callback.Context;
import org.flywaydb.core.api.callback.Event;
import org.flywaydb.core.api.migration.JavaMigration;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.flyway.autoconfigure.FlywayMigrationStrategy;

/** A start with nothing to migrate leaves out the shards on which Flyway would only repeat itself, and no others. */
class RestartTest {
    private static final Cluster CLUSTER = Cluster.of(3);
    private static final String VIEW = "CREATE OR REPLACE VIEW edition AS SELECT 1 AS n";

    /** Every run of Flyway asks it for its checksum. */
    private record Counted(AtomicInteger asked) implements JavaMigration {
        @Override
        public MigrationVersion getVersion() {
            return MigrationVersion.fromVersion("2");
        }

        @Override
        public String getDescription() {
            return "counted";
        }

        @Override
        public Integer getChecksum() {
            asked.incrementAndGet();
            return 1;
        }

        @Override
        public boolean canExecuteInTransaction() {
            return true;
        }

        @Override
        public void migrate(org.flywaydb.core.api.migration.Context context) {}
    }

    private static final AtomicInteger ASKED = new AtomicInteger();

    @BeforeAll
    static void found() {
        app().start().close();
    }

    @BeforeEach
    void makeHistoriesAlike() {
        CLUSTER.execute(
                "DELETE FROM flyway_schema_history WHERE installed_rank > 3; UPDATE flyway_schema_history SET checksum = 1 WHERE version = '2'; TRUNCATE countries");
    }

    @Test
    void flywayRunsOnceForEachHistory() {
        String repeat = """
                INSERT INTO flyway_schema_history (installed_rank, description, type, script, checksum, installed_by, execution_time, success)
                SELECT 4, description, type, script, checksum, installed_by, 0, true FROM flyway_schema_history WHERE version IS NULL
                """;
        int withOne = askedInARestart();
        CLUSTER.database("s1").execute(repeat);
        CLUSTER.database("s2").execute(repeat);

        assertThat(askedInARestart()).isPositive().isEqualTo(2 * withOne);
    }

    @Test
    void aShardWhoseHistoryDiffersIsStillValidatedAndMigrated() {
        CLUSTER.database("s2").execute("UPDATE flyway_schema_history SET checksum = 7 WHERE version = '2'");
        assertThatThrownBy(app()::start)
                .hasStackTraceContaining("Flyway failed on shard s2")
                .hasStackTraceContaining("checksum mismatch");

        CLUSTER.database("s2").execute("DELETE FROM flyway_schema_history WHERE installed_rank > 1; DROP VIEW edition");
        app().start().close();
        assertThat(CLUSTER.everywhere("SELECT n FROM edition")).containsExactly("home:1", "s1:1", "s2:1");
    }

    @Test
    void theApplicationsOwnCodeRunsOnEveryShard() {
        String note = "INSERT INTO countries VALUES ('%s') ON CONFLICT DO NOTHING";
        app().migration("afterMigrate__note.sql", note.formatted("file"))
                .start()
                .close();
        app().property("spring.flyway.init-sqls", note.formatted("init"))
                .start()
                .close();
        assertThat(CLUSTER.everywhere("SELECT string_agg(code, ' ' ORDER BY code) FROM countries"))
                .containsExactly("home:file init", "s1:file init", "s2:file init");

        AtomicInteger strategies = new AtomicInteger();
        app().bean(FlywayMigrationStrategy.class, flyway -> strategies.incrementAndGet())
                .start()
                .close();
        assertThat(strategies).hasValue(3);

        AtomicInteger callbacks = new AtomicInteger();
        app().bean(Callback.class, new BaseCallback() {
                    @Override
                    public void handle(Event event, Context context) {
                        callbacks.addAndGet(event == Event.AFTER_MIGRATE ? 1 : 0);
                    }
                })
                .start()
                .close();
        assertThat(callbacks).hasValue(3);
    }

    @Test
    void aRepeatableMigrationThatNamesItsDatabaseRunsAgainOnACopyOfAnother() {
        App.Builder app = app().migration("R__whereabouts.sql", "INSERT INTO countries VALUES ('${flyway:database}')");
        app.start().close();
        int onHome = CLUSTER.on("home")
                .sql("SELECT checksum FROM flyway_schema_history WHERE installed_rank = 4")
                .query(Integer.class)
                .single();
        CLUSTER.database("s1")
                .execute("TRUNCATE countries; UPDATE flyway_schema_history SET checksum = " + onHome
                        + " WHERE installed_rank = 4");

        app.start().close();

        assertThat(CLUSTER.on("s1")
                        .sql("SELECT code FROM countries")
                        .query(String.class)
                        .list())
                .containsExactly(CLUSTER.database("s1").name());
    }

    private static int askedInARestart() {
        ASKED.set(0);
        app().start().close();
        return ASKED.get();
    }

    private static App.Builder app() {
        return CLUSTER.app().shop().migration("R__view.sql", VIEW).bean(JavaMigration.class, new Counted(ASKED));
    }
}
