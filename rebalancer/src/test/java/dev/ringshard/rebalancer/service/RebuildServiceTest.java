package dev.ringshard.rebalancer.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ringshard.rebalancer.Servers;
import dev.ringshard.rebalancer.actuator.WebApp;
import dev.ringshard.testkit.Database;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import tools.jackson.databind.JsonNode;

@ExtendWith(OutputCaptureExtension.class)
class RebuildServiceTest {

    @Test
    void theServiceRebuildsACatalogWithoutWhichTheApplicationDoesNotStart(CapturedOutput log) {
        Database home = Servers.shared().createDatabase();
        Database s1 = Servers.shared().createDatabase();
        try (WebApp application = WebApp.embedding(
                home,
                "ringshard.shards.s1.url=" + s1.url(),
                "management.endpoint.rebalance.access=unrestricted",
                "management.endpoints.web.exposure.include=rebalance,health",
                "management.endpoint.health.show-details=always",
                "logging.level.org.flywaydb.core.internal.sqlscript=INFO")) {
            assertThat(log.getAll())
                    .as("the results of our own migrations' queries")
                    .doesNotContain("write_constants");
            application.awaitEnd(application.post("rebalance", "{}").json());
            home.execute("DROP SCHEMA ringshard CASCADE");
            await().untilAsserted(() ->
                    assertThat(application.get("health").body()).contains("DEGRADED", "POST /actuator/catalog"));
        }
        assertThatThrownBy(() -> WebApp.embedding(home)).hasStackTraceContaining("POST /actuator/catalog");

        try (WebApp service = WebApp.start(
                RebalancerService.application(),
                home,
                "spring.security.user.name=a",
                "spring.security.user.password=b")) {
            WebApp operator = service.with("Authorization", "Basic YTpi");
            String shards = "'shards': ' s1 = " + s1.url() + "'";
            assertThat(operator.get("audit").json().at("/findings/0/kind").asString())
                    .isEqualTo("CATALOG");
            operator.post("catalog", "{" + shards + ", 'dryrun': true}").assertError(400, "unknown field 'dryrun'");
            operator.post("catalog", "{'shards': '" + s1.url() + "?ssl=false'}")
                    .assertError(400, "names with their URLs");
            operator.post("catalog", "{'shards': 's1=%s, s1=%1$s'}".formatted(s1.url()))
                    .assertError(400, "s1 twice");
            operator.post("catalog", "{'shards': 's2=" + s1.url() + "'}").assertError(400, "same database as shard s1");

            JsonNode preview =
                    operator.post("catalog", "{" + shards + ", 'dryRun': true}").json();
            assertThat(preview.at("/shards/1/share").asDouble()).isEqualTo(0.5);
            assertThat(operator.get("ring").status()).isEqualTo(400);

            assertThat(operator.post("catalog", "{" + shards + "}")
                            .json()
                            .get("rebuilt")
                            .asBoolean())
                    .isTrue();
            assertThat(operator.get("ring").json().at("/shards/1/share").asDouble())
                    .isEqualTo(0.5);
            assertThat(operator.get("audit").json().toString())
                    .isEqualTo("{\"clean\":true,\"findings\":[],\"skipped\":[]}");
        }
    }
}
