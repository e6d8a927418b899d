package dev.ringshard.rebalancer.actuator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.rebalancer.Servers;
import dev.ringshard.testkit.Database;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.yaml.snakeyaml.Yaml;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class PrometheusTest {

    /** A metric's name and its label matcher. A word with an underscore is otherwise a function. */
    private static final Pattern SELECTOR =
            Pattern.compile("\\b([a-z]+(?:_[a-z]+)+)\\b(?!\\()(?:\\{(\\w+)=~?(\"[^\"]+\")})?");

    private static final Database HOME = Servers.shared().createDatabase();

    @AutoClose
    private static WebApp app;

    @BeforeAll
    static void start() {
        app = WebApp.embedding(
                HOME,
                "ringshard.lease=1s",
                "management.endpoints.web.exposure.include=shards,rebalance,prometheus",
                "management.endpoint.shards.access=unrestricted",
                "management.endpoint.rebalance.access=unrestricted");
    }

    @Test
    void everyMetricAndLabelThatTheAlertRulesNameIsInAScrape() throws IOException {
        Object rules = new Yaml().load(Files.readString(Path.of("../docs/alerts.yml")));
        List<String> expressions =
                JsonMapper.shared().<JsonNode>valueToTree(rules).findValuesAsString("expr");

        assertThat(expressions).isNotEmpty().allMatch(SELECTOR.asPredicate());
        expressions.stream()
                .flatMap(expression -> SELECTOR.matcher(expression).results())
                .forEach(selector -> {
                    String label = selector.group(2) == null ? "" : ".*" + selector.group(2) + "=" + selector.group(3);
                    await().untilAsserted(() -> assertThat(scrape())
                            .as(selector.group())
                            .containsPattern("(?m)^" + selector.group(1) + "(?=[{ ])" + label));
                });
    }

    @Test
    @Order(1) // A sequence has meters once a second shard has joined.
    void theMetersFollowAShardThroughJoiningAndLeaving() throws Exception {
        HOME.execute("CREATE SEQUENCE numbers");
        Database s1 = Servers.shared().createDatabase();
        app.post("shards/s1", "{'url': '%s'}".formatted(s1.url())).json();
        HOME.execute("UPDATE customers SET name = repeat('x', 5000)");
        // So slow that the copy has begun, and does not end.
        JsonNode job = app.post("rebalance", "{'maxMegabytesPerSecond': 0.001}").json();

        awaitValue("ringshard_job_state{state=\"running\"}", 1);
        await().atMost(Duration.ofSeconds(30)).until(() -> {
            HOME.execute("UPDATE customers SET name = name");
            return value("ringshard_log_backlog{shard=\"home\"}") > 0;
        });

        app.post("rebalance/" + job.get("id"), "{'maxMegabytesPerSecond': 0}").json();
        JsonNode done = app.awaitEnd(job);
        awaitValue("ringshard_job_state{state=\"done\"}", 1);
        assertThat(value("ringshard_job_progress")).isOne();
        assertThat(value("ringshard_job_rows_copied"))
                .isPositive()
                .isEqualTo(done.get("rowsCopied").asDouble());
        assertThat(value("ringshard_job_copied_bytes"))
                .isPositive()
                .isEqualTo(done.get("bytesCopied").asDouble());
        assertThat(value("ringshard_job_longest_pause_seconds"))
                .isPositive()
                .isEqualTo(done.get("longestPauseMillis").asDouble() / 1000);
        assertThat(value("ringshard_log_backlog{shard=\"home\"}")).isZero();
        awaitValue("ringshard_shard_share{shard=\"s1\"}", 0.5);
        awaitValue("ringshard_ring_published", 2);
        awaitValue("ringshard_ring_version", 2);
        assertThat(scrape())
                .contains(
                        "ringshard_operations_total{shard=\"s1\"}", "hikaricp_connections_max{pool=\"ringshard-s1\"}");

        String manual = Files.readString(Path.of("../docs/monitoring.md"));
        assertThat(Pattern.compile("(?m)^ringshard_\\w+").matcher(scrape()).results())
                .allSatisfy(metric -> assertThat(manual).contains("`" + metric.group() + "`"));

        app.delete("shards/s1").json();
        app.awaitEnd(app.post("rebalance", "{}").json());
        await().untilAsserted(
                        () -> assertThat(scrape()).contains("shard=\"home\"").doesNotContain("s1\""));
    }

    private static void awaitValue(String series, double expected) {
        await().untilAsserted(() -> assertThat(value(series)).as(series).isEqualTo(expected));
    }

    private static double value(String series) {
        return scrape().lines()
                .filter(line -> line.startsWith(series + " "))
                .mapToDouble(line -> Double.parseDouble(line.substring(series.length())))
                .findFirst()
                .orElse(Double.NaN);
    }

    private static String scrape() {
        return app.get("prometheus").body();
    }
}
