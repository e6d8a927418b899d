package dev.ringshard.rebalancer.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.rebalancer.Servers;
import dev.ringshard.rebalancer.actuator.WebApp;
import dev.ringshard.testkit.Database;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.web.WebEndpointsSupplier;
import org.springframework.boot.logging.LogLevel;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.jdbc.core.simple.JdbcClient;
import tools.jackson.databind.JsonNode;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@ExtendWith(OutputCaptureExtension.class)
class RebalancerServiceTest {

    private static final String PASSWORD = "operators-password";

    private final Database home = Servers.shared().createDatabase();

    @AutoClose
    private WebApp anonymous;

    private WebApp operator;

    @BeforeAll
    void startWithNoApplicationRunning() {
        WebApp.embedding(home).close();
        anonymous = WebApp.start(
                RebalancerService.application(),
                home,
                "spring.security.user.name=ops",
                "spring.security.user.password=" + PASSWORD);
        operator = loggedIn(PASSWORD);
    }

    @ParameterizedTest
    @CsvSource({"name=ops, password", "password=x, name"})
    void itRefusesToStartWithoutCredentials(String given, String missing) {
        assertThatThrownBy(() -> WebApp.start(RebalancerService.application(), home, "spring.security.user." + given))
                .hasMessageContaining("spring.security.user." + missing + " is not set");
    }

    @ParameterizedTest
    @CsvSource({
        "ringshard.shards.s1.pasword, no such property: ringshard.shards.s1.pasword",
        "ringshard.password, no such property: ringshard.password",
        "ringshard.shards.s1, ringshard.shards.s1 is a single value"
    })
    void aMistypedPropertyIsNamedWithoutItsValue(String property, String problem, CapturedOutput log) {
        assertThatThrownBy(() -> WebApp.embedding(home, property + "=mistypedSecret"))
                .hasStackTraceContaining(problem);
        assertThat(log.getAll()).contains(problem).doesNotContain("mistypedSecret");
    }

    @Test
    void onlyTheBareHealthNeedsNoPassword() {
        for (WebApp stranger : List.of(anonymous, loggedIn("wrong"))) {
            assertThat(List.of(
                            stranger.get("ring"),
                            stranger.get("shards"),
                            stranger.get("keys"),
                            stranger.get("rebalance"),
                            stranger.post("rebalance", "{}"),
                            stranger.delete("shards/s1")))
                    .extracting(WebApp.Answer::status)
                    .containsOnly(401);
        }
        assertThat(anonymous.get("health").json().has("components")).isFalse();
        assertThat(anonymous.get("health/ringshard")).isEqualTo(new WebApp.Answer(404, ""));
        assertThat(operator.get("health")
                        .json()
                        .at("/components/ringshard/status")
                        .asString())
                .isEqualTo("UP");
    }

    @Test
    void healthNeedsNoPasswordUnderAnotherBasePathEither() {
        try (WebApp moved = ServiceApp.start(
                home,
                "spring.security.user.name=ops",
                "spring.security.user.password=" + PASSWORD,
                "management.endpoints.web.base-path=/actuator/ops")) {
            assertThat(Stream.of("ops/health", "ops/health/liveness", "ops/health/readiness", "ops/ring", "health"))
                    .extracting(path -> moved.get(path).status())
                    .containsExactly(200, 200, 200, 401, 401);
        }
    }

    /** The endpoints are found, and not listed, so that a new one cannot be left without the checks. */
    @Test
    void everyPostRefusesOtherSitesAndUnknownFieldsAndLogsNoBrokenBody(CapturedOutput log) {
        List<String> paths = operator.context().getBean(WebEndpointsSupplier.class).getEndpoints().stream()
                .flatMap(endpoint -> endpoint.getOperations().stream())
                .filter(operation -> operation.getType() == OperationType.WRITE)
                .map(operation -> operation.getRequestPredicate().getPath().replaceAll("\\{\\w+}", "1"))
                .toList();

        assertThat(paths)
                .contains("catalog", "keys", "rebalance", "rebalance/1", "shards/1")
                .allSatisfy(path -> {
                    operator.with("Origin", "https://other.example")
                            .post(path, "{}")
                            .assertError(403, "another origin");
                    operator.post(path, "{'dryrun': true}").assertError(400, "unknown field");
                    operator.post(path, "{'password': unquotedSecret}").assertError(400, "not a JSON object");
                });
        assertThat(log.getAll()).doesNotContain("unquotedSecret");
    }

    @ParameterizedTest
    @ValueSource(strings = {"application/x-www-form-urlencoded", "text/plain", "text/plain; application/json"})
    void aFormOnAnotherSiteCannotUseABrowsersCredentials(String type) {
        WebApp.Answer before = operator.get("rebalance");

        WebApp.Answer answer = operator.with("Origin", "https://other.example")
                .with("Content-Type", type)
                .post("rebalance", "{}");

        assertThat(answer.status()).isEqualTo(403);
        assertThat(operator.get("rebalance")).isEqualTo(before);
    }

    @Test
    void anOperatorSeesAndPinsKeysAndNoneIsLogged(CapturedOutput log) {
        LoggingSystem logging = operator.context().getBean(LoggingSystem.class);
        List<String> loggers = List.of("dev.ringshard", "org.springframework.jdbc");
        loggers.forEach(name -> logging.setLogLevel(name, LogLevel.TRACE));
        try {
            operator.awaitEnd(operator.post("keys", "{'key': 918273645546372, 'shard': 'home'}")
                    .json());
            JsonNode keys = operator.get("keys").json();
            operator.post("keys", "{'key': '918273645546372', 'release': true}").json();

            assertThat(keys.at("/pinned/0/key").asString()).isEqualTo("918273645546372");
            assertThat(keys.at("/largest/keys")).hasSize(20);
            assertThat(operator.get("keys/pinned").json()).isEmpty();
            assertThat(log.getAll()).contains("ringshard.pin").doesNotContain("918273645546372");
        } finally {
            loggers.forEach(name -> logging.setLogLevel(name, null));
        }
    }

    @Test
    void aJobWaitsForTheApplicationToMigrateANewShardAndNoPasswordIsShown(CapturedOutput log) throws Exception {
        Database s1 = Servers.shared().createDatabase();
        LoggingSystem logging = operator.context().getBean(LoggingSystem.class);
        logging.setLogLevel("dev.ringshard", LogLevel.TRACE);
        logging.setLogLevel("org.springframework.web", LogLevel.INFO);
        try {
            List<WebApp.Answer> answers = new ArrayList<>();
            for (String careless :
                    List.of("{'url': '%s?password=%s'}", "{'%s?password=%s': 1}", "{'url': '%s', 'password': x%s}")) {
                answers.add(operator.post("shards/s1", careless.formatted(s1.url(), s1.password())));
            }
            assertThat(answers).extracting(WebApp.Answer::status).containsOnly(400);
            operator.post("shards/s1", "{'url': '%s?sslmode=disable'}".formatted(s1.url()))
                    .json();

            JsonNode job = operator.post("rebalance", "{}").json();
            operator.awaitJob(job, now -> now.get("waitingFor").toString().contains("shard s1 to get its schema"));
            home.execute("UPDATE customers SET name = 'real'");
            try (WebApp application = WebApp.embedding(home, "logging.level.dev.ringshard=TRACE")) {
                assertThat(application.awaitEnd(job).get("state").asString()).isEqualTo("DONE");
            }

            assertThat(Stream.of(home, s1).flatMap(shard -> strings(shard, "SELECT name FROM customers").stream()))
                    .hasSize(100)
                    .containsOnly("real");
            assertThat(strings(s1, "SELECT name FROM customers")).isNotEmpty();
            Stream.of("ring", "shards", "rebalance", "health")
                    .map(operator::get)
                    .forEach(answers::add);
            assertThat(log.getAll()).contains("Handed over");
            assertThat(List.of(answers.toString(), log.getAll(), catalog()))
                    .allSatisfy(text -> assertThat(text).contains("s1").doesNotContain(home.password(), PASSWORD));
        } finally {
            logging.setLogLevel("dev.ringshard", LogLevel.WARN);
            logging.setLogLevel("org.springframework.web", null);
        }
    }

    private String catalog() {
        return strings(home, "SELECT tablename FROM pg_tables WHERE schemaname = 'ringshard'").stream()
                .map(table -> strings(home, "SELECT whole::text FROM ringshard." + table + " whole")
                        .toString())
                .collect(Collectors.joining());
    }

    private static List<String> strings(Database database, String sql) {
        return JdbcClient.create(database.dataSource())
                .sql(sql)
                .query(String.class)
                .list();
    }

    private WebApp loggedIn(String password) {
        return anonymous.with(
                "Authorization",
                "Basic " + Base64.getEncoder().encodeToString(("ops:" + password).getBytes(StandardCharsets.UTF_8)));
    }
}
