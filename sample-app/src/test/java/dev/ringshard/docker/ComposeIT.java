package dev.ringshard.docker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ringshard.docker.ComposeFile.Service;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.http.MediaType;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.client.RestClient;
import tools.jackson.databind.JsonNode;

/** Follows docs/docker.md with the packaged jars, and without Docker. */
class ComposeIT {

    private static final List<String> SHARDS = List.of("home", "s1", "s2", "s3");
    private static final int CUSTOMERS = 40;

    /** Each means something to a shell, to SQL, to a URL or to Spring. */
    private static final String ODD = "{x} 'q' \"d\" \\${a} ${b:c} $HOME #{1} `e` %41&;:@/ größe ${";

    private static final Map<String, String> PASSWORDS =
            Map.of("POSTGRES_PASSWORD", ODD + "1", "SHOP_PASSWORD", ODD + "2", "OPS_PASSWORD", ODD + "3");

    @Test
    void everyServiceCanBeBuiltAndRunsUnprivilegedOnLoopback() throws IOException {
        Map<String, Service> services = ComposeFile.read(PASSWORDS);

        assertThat(services.keySet()).containsExactly("home", "s1", "s2", "s3", "shop", "rebalancer");
        for (Service service : services.values()) {
            assertThat(service.files()).isNotEmpty();
            assertThat(service.instructions("FROM")).singleElement().asString().doesNotContain("/");
            assertThat(service.instructions("USER")).singleElement().asString().doesNotMatch("(root|0)(:.*)?");
            assertThat(service.list("/ports")).allMatch(port -> port.startsWith("127.0.0.1:"));
        }
    }

    @Test
    void noPasswordIsBuiltIn() throws IOException {
        for (Service service : ComposeFile.read(Map.of()).values()) {
            service.definition().get("environment").forEachEntry((name, value) -> {
                if (name.contains("PASSWORD")) {
                    assertThat(value.asString()).matches("(\\{noop})?\\$\\{(\\w+):\\?Set \\2 to .*}");
                }
            });
        }
    }

    @Test
    void theServicesGetHealthyAndRebalanceOntoTheSpare(@TempDir Path logs) throws Exception {
        assumeTrue(
                Stream.of("psql", "pg_isready", "curl").allMatch(ComposeIT::isInstalled),
                "It needs psql, pg_isready and curl");
        Map<String, Service> services = ComposeFile.read(PASSWORDS);
        try (Stack stack = new Stack(logs)) {
            stack.startShards(SHARDS.stream().map(services::get).toList());
            RestClient shop = RestClient.create(stack.startJar(services.get("shop")));
            RestClient anonymous = RestClient.create(stack.startJar(services.get("rebalancer")));
            RestClient ops = anonymous
                    .mutate()
                    .defaultHeaders(headers ->
                            headers.setBasicAuth("ops", PASSWORDS.get("OPS_PASSWORD"), StandardCharsets.UTF_8))
                    .build();
            List<JsonNode> customers = IntStream.range(0, CUSTOMERS)
                    .mapToObj(i -> post(shop, "/customers", Map.of("name", "customer " + i)))
                    .toList();
            assertThat(get(ops, "/actuator/ring").get("shards")).hasSize(3);

            post(ops, "/actuator/shards/s3", Map.of("url", stack.here("jdbc:postgresql://s3:5432/shop")));
            String job = "/actuator/rebalance/"
                    + post(ops, "/actuator/rebalance", Map.of()).get("id");
            JsonNode ended =
                    await().atMost(Duration.ofMinutes(1)).until(() -> get(ops, job), now -> now.hasNonNull("endedAt"));

            assertThat(ended.get("state").asString()).as("%s", ended).isEqualTo("DONE");
            assertThat(stack.log("rebalancer")).contains("Leading job").doesNotContain("$HOME");
            assertThat(stack.log("shop")).doesNotContain("Leading job", "$HOME");
            assertThat(customers)
                    .allSatisfy(customer -> assertThat(get(shop, "/customers/" + customer.get("id")))
                            .isEqualTo(customer));
            List<Long> counts = SHARDS.stream()
                    .map(shard -> number(stack, shard, "SELECT count(*) FROM customers"))
                    .toList();
            assertThat(counts.stream().mapToLong(Long::longValue).sum()).isEqualTo(CUSTOMERS);
            assertThat(counts.get(3)).isPositive();
            assertThat(number(stack, "s3", "SELECT rolsuper::int FROM pg_roles WHERE rolname = current_user"))
                    .isZero();
            assertThat(services.get("s3").list("/command")).contains("max_prepared_transactions=100");

            assertThat(scrape(shop)).contains("ringshard_operations_total{shard=\"s3\"}");
            assertThat(scrape(ops)).contains("ringshard_job_state{state=\"done\"}");
            assertThatThrownBy(() -> scrape(anonymous)).isInstanceOf(HttpClientErrorException.Unauthorized.class);

            stack.shard("home").kill();
            await().until(() -> get(ops, "/actuator/health")
                    .at("/components/ringshard/status")
                    .asString()
                    .equals("DEGRADED"));
            assertThat(stack.isHealthy(services.get("home"))).isFalse();
            assertThat(stack.isHealthy(services.get("shop"))).isTrue();
            assertThat(stack.isHealthy(services.get("rebalancer"))).isTrue();
            for (String probe : List.of("/actuator/health/liveness", "/actuator/health/readiness")) {
                assertThat(List.of(get(shop, probe), get(anonymous, probe)))
                        .allMatch(health -> health.get("status").asString().equals("UP"));
            }
        }
    }

    private static boolean isInstalled(String program) {
        return Pattern.compile(File.pathSeparator)
                .splitAsStream(System.getenv("PATH"))
                .anyMatch(folder -> Files.isExecutable(Path.of(folder, program)));
    }

    private static long number(Stack stack, String shard, String query) {
        String url = stack.here("jdbc:postgresql://" + shard + ":5432/shop");
        return JdbcClient.create(new DriverManagerDataSource(url, "shop", PASSWORDS.get("SHOP_PASSWORD")))
                .sql(query)
                .query(Long.class)
                .single();
    }

    private static JsonNode get(RestClient client, String path) {
        return client.get().uri(path).retrieve().body(JsonNode.class);
    }

    private static JsonNode post(RestClient client, String path, Map<String, String> body) {
        return client.post()
                .uri(path)
                .contentType(MediaType.APPLICATION_JSON)
                .body(body)
                .retrieve()
                .body(JsonNode.class);
    }

    private static String scrape(RestClient client) {
        return client.get().uri("/actuator/prometheus").retrieve().body(String.class);
    }
}
