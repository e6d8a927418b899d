package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.SetupException;
import dev.ringshard.StatementRefusedException;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import dev.ringshard.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Servers that allow no prepared transactions, or too few. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class PreparedCapacityTest {

    private static final String SETTING = "max_prepared_transactions";
    private static final String SCHEMA =
            "CREATE TABLE notes (owner bigint NOT NULL); CREATE TABLE countries (code text)";
    private static final TableSettings TABLES = new TableSettings(Map.of("notes", "owner"), List.of());

    @AutoClose
    private static final PostgresCluster SERVERS =
            PostgresCluster.builder().durable(false).setting(SETTING, "0").start();

    private final PostgresServer server = SERVERS.server(0);

    @Test
    @Order(1)
    void aShardThatCannotPrepareMayNotJoinThoseThatCan() throws Exception {
        try (TestCluster cluster = new TestCluster(Servers.shared().createDatabase(), SCHEMA, TABLES)) {
            cluster.startInstance();

            assertThatThrownBy(() -> cluster.addShard("s1", server.createDatabase()))
                    .isInstanceOf(SetupException.class)
                    .hasMessageContaining("s1 has " + SETTING + " = 0");
            assertThat(cluster.state().shards()).containsOnlyKeys("home");
        }
    }

    /** Last, because it changes the server's setting. */
    @Test
    @Order(2)
    void writesUnderTwoKeysAreRefusedUntilEveryServerCanPrepareAndFailWholeWhenOneIsFull() throws Exception {
        try (TestCluster cluster = new TestCluster(server.createDatabase(), SCHEMA, TABLES)) {
            Instance instance = cluster.startInstance();
            for (String second : List.of(note(2), "INSERT INTO countries VALUES ('fr')")) {
                assertThatThrownBy(() -> commit(instance, note(1), note(1), second))
                        .isInstanceOf(StatementRefusedException.class)
                        .hasMessageContaining("shard home has " + SETTING + " = 0");
            }
            for (String spread : List.of("DELETE FROM notes", "INSERT INTO notes VALUES (1), (2)")) {
                assertThatThrownBy(() -> commit(instance, spread))
                        .isInstanceOf(StatementRefusedException.class)
                        .hasMessageContaining("shard home has " + SETTING + " = 0");
            }

            Database s1 = server.createDatabase();
            s1.execute(SCHEMA);
            cluster.addShard("s1", s1);
            cluster.startRebalancer();
            assertThat(cluster.rebalance().state()).isEqualTo(Job.State.DONE);

            try (Psql admin = new Psql(server.connectAsSuperuser("postgres"))) {
                admin.run("ALTER SYSTEM SET " + SETTING + " = 1").run("CHECKPOINT");
            }
            server.restart();
            String[] transfer = {noteOn(instance, "home"), noteOn(instance, "s1")};
            await().atMost(Duration.ofSeconds(30)).ignoreExceptions().untilAsserted(() -> commit(instance, transfer));

            s1.execute("BEGIN; PREPARE TRANSACTION 'the only one'");
            assertThatThrownBy(() -> commit(instance, transfer))
                    .hasMessageContainingAll("rolled back on every shard", "s1 has no room", SETTING);
            assertThat(cluster.everywhere("SELECT count(*) FROM notes")).containsExactly("1", "1");
        }
    }

    private static String note(long owner) {
        return "INSERT INTO notes VALUES (" + owner + ")";
    }

    private static String noteOn(Instance instance, String shard) {
        return note(instance.keyOn(shard));
    }

    private static void commit(Instance instance, String... statements) throws SQLException {
        try (Connection connection = instance.dataSource.getConnection();
                Statement statement = connection.createStatement()) {
            connection.setAutoCommit(false);
            for (String sql : statements) {
                statement.execute(sql);
            }
            connection.commit();
        }
    }
}
