package dev.ringshard.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import dev.ringshard.testkit.PostgresServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class ServerMonitorTest {

    private static final int MAX_CONNECTIONS = 8;

    private static PostgresCluster servers;

    private final List<AutoCloseable> resources = new ArrayList<>();

    @BeforeAll
    static void startServers() {
        servers = PostgresCluster.builder()
                .servers(2)
                .durable(false)
                .setting("max_connections", String.valueOf(MAX_CONNECTIONS))
                .start();
    }

    @AfterEach
    void closeResources() throws Exception {
        for (AutoCloseable resource : resources) {
            resource.close();
        }
    }

    @AfterAll
    static void stopServers() {
        servers.close();
    }

    /** The two cases share one test so that their waits overlap. */
    @Test
    void aHungPrimaryIsReplacedByItsStandbyWhileALongQueryOnAFullServerContinues() {
        Database fullDatabase = servers.server(0).createDatabase();
        Session longSession =
                register(createConnector(fullDatabase, fullDatabase.url()).openHome());
        assertThatThrownBy(() -> fillConnectionSlots(fullDatabase))
                .isInstanceOfSatisfying(
                        SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("53300"));
        CompletableFuture<Boolean> longQuery = CompletableFuture.supplyAsync(
                () -> longSession.isTrue("SELECT true FROM pg_sleep(7.5)"), Threads.named("test"));

        PostgresServer primary = servers.server(1);
        Database database = primary.createDatabase();
        PostgresServer standby = primary.startStandby();
        standby.awaitReplayOf(primary);
        Connector connector = createConnector(database, primary.urlWith(database, standby));
        Session onOldPrimary = register(connector.openHome());
        primary.freeze();
        standby.promote();
        CompletableFuture<Void> inFlight = CompletableFuture.runAsync(
                        () -> onOldPrimary.execute("SELECT 1"), Threads.named("test"))
                .orTimeout(10, TimeUnit.SECONDS);

        assertThat(register(connector.openHome()).number("SELECT inet_server_port()"))
                .isEqualTo(standby.port());
        assertThatThrownBy(inFlight::join).hasMessageContainingAll("shard home", "has not responded");
        assertThat(longQuery.join()).isTrue();
    }

    @Test
    void eachHostOfAUrlGetsTheWholeConnectTimeout() throws IOException, SQLException {
        ServerSocket unreachable = register(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
        assertThatThrownBy(() -> fillAcceptQueue(unreachable)).isInstanceOf(SocketTimeoutException.class);
        Database database = servers.server(0).createDatabase();
        String url = database.url().replace("//", "//127.0.0.1:" + unreachable.getLocalPort() + ",")
                + "?connectTimeout=1&sslmode=prefer";

        Connection connection = register(
                createConnector(database, url).dataSource(Connector.HOME, "").getConnection());

        assertThat(new Session("home", connection).number("SELECT inet_server_port()"))
                .isEqualTo(servers.server(0).port());
    }

    private void fillConnectionSlots(Database database) throws SQLException {
        for (int i = 0; i < MAX_CONNECTIONS; i++) {
            register(database.connect());
        }
    }

    /** Linux drops the SYN packets of a listener whose accept queue is full. */
    private void fillAcceptQueue(ServerSocket listener) throws IOException {
        for (int i = 0; i < 10; i++) {
            register(new Socket()).connect(listener.getLocalSocketAddress(), 200);
        }
    }

    private <T extends AutoCloseable> T register(T resource) {
        resources.add(resource);
        return resource;
    }

    private static Connector createConnector(Database database, String url) {
        return new Connector(
                new Login(ShardUrl.parse(url, "The URL"), database.username(), database.password()),
                Map.of(),
                new Properties());
    }
}
