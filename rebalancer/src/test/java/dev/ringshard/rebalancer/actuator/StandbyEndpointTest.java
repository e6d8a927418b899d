package dev.ringshard.rebalancer.actuator;

import static dev.ringshard.rebalancer.Replicated.PRIMARY;
import static dev.ringshard.rebalancer.Replicated.STANDBYS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.ReadFromStandby;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.rebalancer.Replicated;
import dev.ringshard.rebalancer.Servers;
import dev.ringshard.standby.StandbyLists;
import dev.ringshard.testkit.Database;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.annotation.Transactional;
import tools.jackson.databind.JsonNode;

/** Standbys as an application configures and uses them, and as an operator changes them. */
class StandbyEndpointTest {

    private static Database home;
    private static List<String> urls;
    private static WebApp app;

    public static class Reader {
        private final JdbcClient jdbc;

        public Reader(JdbcClient jdbc) {
            this.jdbc = jdbc;
        }

        public int plain() {
            return jdbc.sql("SELECT inet_server_port() FROM customers WHERE id = 1")
                    .query(Integer.class)
                    .single();
        }

        @ReadFromStandby
        public int annotated() {
            return plain();
        }

        @Transactional(readOnly = true)
        public int readOnly() {
            return plain();
        }

        @Transactional(readOnly = true)
        @ReadFromStandby(false)
        public int optedOut() {
            return plain();
        }
    }

    @BeforeAll
    static void start() {
        home = PRIMARY.createDatabase();
        Replicated.catchUp();
        urls = Replicated.standbysOf(home);
        app = WebApp.embedding(
                home,
                "spring.main.sources=" + Reader.class.getName(),
                "management.endpoint.shards.access=unrestricted",
                "ringshard.read-only-on-standbys=true",
                "ringshard.shards.home.standbys[0]=" + urls.getFirst(),
                "ringshard.shards.home.standbys[1]=" + urls.get(1));
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @Test
    void theAnnotationAndThePropertyOptInAndRoutersFollowTheList() {
        Reader reader = app.context().getBean(Reader.class);
        JsonNode listed = app.get("shards").json().at("/0/standbys");
        assertThat(listed.findValuesAsString("url")).isEqualTo(urls);
        await().until(
                        () -> app.get("shards").json().at("/0/standbys").findValuesAsString("lagMillis"),
                        List.of("0", "0")::equals);
        assertThat(listed.findValuesAsString("health")).containsExactly("UP", "UP");

        app.post("shards/home", "{'standbys': ['%s']}".formatted(urls.getFirst()))
                .json();
        await().until(() -> reader.annotated() == STANDBYS.getFirst().port());
        assertThat(reader.readOnly()).isEqualTo(STANDBYS.getFirst().port());
        assertThat(List.of(reader.plain(), reader.optedOut())).containsOnly(PRIMARY.port());

        assertThat(app.post("shards/home", "{'standbys': []}").json().get("standbys"))
                .isEmpty();
        await().until(() -> reader.annotated() == PRIMARY.port());
        configure(urls);
        assertThat(app.get("shards").json().at("/0/standbys"))
                .as("after a restart with the same list")
                .isEmpty();

        assertThat(app.post("shards/home", "{'standbys': ' %s , %s,'}".formatted(urls.getFirst(), urls.get(1)))
                        .json()
                        .get("standbys")
                        .findValuesAsString("url"))
                .isEqualTo(urls);
    }

    @Test
    void whatIsNoStandbyOfTheShardIsRefused() {
        Database other = PRIMARY.createDatabase();
        Replicated.catchUp();
        String foreign = Replicated.standbysOf(other).getFirst();
        Map.of(
                        home.url(),
                        "not in recovery",
                        foreign,
                        "some other database",
                        Servers.shared().createDatabase().url(),
                        "some other database",
                        urls.getFirst() + "?socketFactory=x",
                        "not allowed",
                        urls.getFirst() + "?password=x",
                        "never stores credentials",
                        urls.getFirst() + "," + urls.getFirst(),
                        "twice",
                        PRIMARY.urlWith(home, STANDBYS.getFirst()),
                        "several hosts",
                        "db1/shop",
                        "not a PostgreSQL JDBC URL")
                .forEach((list, cause) -> app.post("shards/home", "{'standbys': '%s'}".formatted(list))
                        .assertError(400, cause));
        app.post("shards/home", "{'standbys': [1]}").assertError(400, "not a JSON object");
        assertThatThrownBy(() -> configure(List.of(foreign))).hasMessageContaining("some other database");
    }

    private static void configure(List<String> standbys) {
        StandbyLists.configure(
                app.context().getBean(Connector.class),
                Map.of(
                        "home",
                        standbys.stream().map(url -> ShardUrl.parse(url, "url")).toList()));
    }
}
