package dev.ringshard.testkit;

import static dev.ringshard.testkit.Queries.value;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class PostgresServerTest {

    private static PostgresCluster cluster;
    private static PostgresServer server;
    private static Database database;

    @BeforeAll
    static void start() {
        cluster = PostgresCluster.builder()
                .servers(2)
                .setting("shop.motto", "it's a\\b")
                .start();
        server = cluster.server(0);
        database = server.createDatabase();
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @Test
    void theRoleOwnsItsDatabaseAndMayRebalanceButIsNoSuperuser() throws SQLException {
        assertThat(value(database, "show is_superuser")).isEqualTo("off");
        assertThat(value(database, "select datdba::regrole from pg_database where datname = current_database()"))
                .isEqualTo("app");
        assertThat(value(database, "select set_config('session_replication_role', 'replica', false)"))
                .isEqualTo("replica");
    }

    @Test
    void serversAreIndependentButShareOneLogin() throws SQLException {
        Database other = cluster.server(1).createDatabase();
        String identity = "select system_identifier from pg_control_system()";

        assertThat(value(other, identity)).isNotEqualTo(value(database, identity));
        assertThat(other.name()).isNotEqualTo(database.name());
        assertThat(other.password()).isEqualTo(database.password());
    }

    @Test
    void admitsOnlyLoopbackClientsThatKnowThePassword() throws SQLException {
        Database guess = new Database(database.name(), database.url(), database.username(), "wrong");

        assertThatThrownBy(guess::connect).hasMessageContaining("password authentication failed");
        assertThat(value(database, "show listen_addresses")).isEqualTo("127.0.0.1");
        assertThat(database.toString()).doesNotContain(database.password());
    }

    @Test
    void isDurableAndTakesSettingsAsWritten() throws SQLException {
        assertThat(value(database, "show fsync")).isEqualTo("on");
        assertThat(value(database, "show synchronous_commit")).isEqualTo("on");
        assertThat(value(database, "show shop.motto")).isEqualTo("it's a\\b");
    }

    @Test
    void databasesAreUtf8UnlessToldOtherwise() throws SQLException {
        Database latin = server.createDatabase("Odd \"name\"?", "ENCODING 'LATIN1'");

        assertThat(value(database, "show server_encoding")).isEqualTo("UTF8");
        assertThat(value(latin, "show server_encoding")).isEqualTo("LATIN1");
        assertThat(value(latin, "select current_database()")).isEqualTo("Odd \"name\"?");
    }

    @Test
    void aKillBreaksConnectionsAndARestartKeepsEveryCommit() throws SQLException {
        database.execute("create table kept as select generate_series(1, 100)");
        try (Connection open = database.connect()) {
            server.kill();
            server.kill();

            assertThatThrownBy(() -> value(open, "select 1")).hasMessageContaining("I/O error");
            assertThatThrownBy(database::connect).hasMessageContaining("refused");
        } finally {
            server.restart();
        }

        assertThat(value(database, "select count(*) from kept")).isEqualTo("100");
    }

    @Test
    void aFrozenServerRespondsToNothingUntilItIsThawed() throws SQLException {
        try (Connection probed = database.connect();
                Connection idle = database.connect()) {
            probed.setNetworkTimeout(Runnable::run, 200);
            server.freeze();
            try {
                assertThatThrownBy(() -> value(probed, "select 1")).hasCauseInstanceOf(SocketTimeoutException.class);
                Database withLoginTimeout = new Database(
                        database.name(),
                        database.url() + "?loginTimeout=0.2",
                        database.username(),
                        database.password());
                assertThatThrownBy(withLoginTimeout::connect).hasMessageContaining("timed out");
            } finally {
                server.thaw();
            }

            assertThat(value(idle, "select 1")).isEqualTo("1");
        }
    }

    @Test
    void aFrozenServerCanBeRestartedAndClosed() throws SQLException {
        try (PostgresCluster own = PostgresCluster.start(1)) {
            own.server(0).freeze();
            own.server(0).restart();

            assertThat(value(own.server(0).createDatabase(), "select 1")).isEqualTo("1");
            own.server(0).freeze();
        }
    }

    @Test
    void aRunningServerCanBeRestarted() throws SQLException {
        String before = value(database, "select pg_postmaster_start_time()");

        server.restart();

        assertThat(value(database, "select pg_postmaster_start_time()")).isNotEqualTo(before);
    }

    @Test
    void aSynchronousStandbyHasEveryCommitAfterItsPromotion() throws SQLException {
        try (PostgresCluster own =
                PostgresCluster.builder().embedded().durable(false).start()) {
            PostgresServer primary = own.server(0);
            Database shop = primary.createDatabase();
            PostgresServer standby = primary.startSynchronousStandby();
            shop.execute("create table kept (n int)");
            standby.awaitReplayOf(primary);
            standby.pauseReplay();
            shop.execute("insert into kept values (1)");
            assertThat(value(standby.copyOf(shop), "select count(*) from kept")).isEqualTo("0");

            primary.kill();
            standby.promote();

            standby.copyOf(shop).execute("insert into kept values (2)");
            assertThat(value(standby.copyOf(shop), "select sum(n) from kept")).isEqualTo("3");
        }
    }

    @Test
    void failedSqlCarriesTheServersError() {
        assertThatThrownBy(() -> database.execute("select * from missing"))
                .isInstanceOf(TestkitException.class)
                .hasMessageContaining("\"missing\" does not exist")
                .hasCauseInstanceOf(SQLException.class);
    }
}
