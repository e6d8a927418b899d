package dev.ringshard.rebalancer.actuator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.testkit.Database;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.io.DefaultResourceLoader;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A running Spring Boot application, and a client of its actuator that sends the given headers. */
public record WebApp(ConfigurableApplicationContext context, Map<String, String> headers) implements AutoCloseable {

    private static final HttpClient CLIENT = HttpClient.newHttpClient();

    public record Answer(int status, String body) {

        /** Returns the body of a successful answer. */
        public JsonNode json() {
            assertThat(status).as(body).isEqualTo(200);
            return JsonMapper.shared().readTree(body);
        }

        public void assertError(int expected, String cause) {
            assertThat(status).as(body).isEqualTo(expected);
            assertThat(JsonMapper.shared().readTree(body).path("error").asString())
                    .contains(cause);
        }
    }

    @EnableAutoConfiguration
    static class Main {}

    /** Starts an application that embeds the rebalancer. Its migration seeds customers 1 to 100. */
    public static WebApp embedding(Database home, String... settings) {
        // Spring Security is an optional dependency, which this module's tests have and an application has not.
        SpringApplication application = new SpringApplication(
                new DefaultResourceLoader(new FilteredClassLoader("org.springframework.security")), Main.class);
        application.setDefaultProperties(Map.of(
                "ringshard.tables.customers", "id",
                "spring.main.banner-mode", "off",
                "spring.flyway.locations", "classpath:dev/ringshard/rebalancer/actuator/migration",
                "management.endpoints.web.exposure.include", "ring,shards,rebalance,keys"));
        return start(application, home, settings);
    }

    public static WebApp start(SpringApplication application, Database home, String... settings) {
        Stream<String> common = Stream.of(
                "server.address=127.0.0.1",
                "server.port=0",
                "server.shutdown=immediate",
                "spring.datasource.url=" + home.url(),
                "spring.datasource.username=" + home.username(),
                "spring.datasource.password=" + home.password());
        application.setRegisterShutdownHook(false);
        return new WebApp(
                application.run(Stream.concat(common, Stream.of(settings))
                        .map(setting -> "--" + setting)
                        .toArray(String[]::new)),
                Map.of("Content-Type", "application/json"));
    }

    public WebApp with(String header, String value) {
        Map<String, String> more = new HashMap<>(headers);
        more.put(header, value);
        return new WebApp(context, more);
    }

    public Answer get(String path) {
        return send("GET", path, "");
    }

    /** Single quotes in the body stand for double ones. */
    public Answer post(String path, String body) {
        return send("POST", path, body.replace('\'', '"'));
    }

    public Answer delete(String path) {
        return send("DELETE", path, "");
    }

    public JsonNode awaitJob(JsonNode job, Predicate<JsonNode> condition) {
        return await().atMost(Duration.ofSeconds(60))
                .until(() -> get("rebalance/" + job.get("id")).json(), condition);
    }

    public JsonNode awaitEnd(JsonNode job) {
        return awaitJob(job, now -> now.get("state").asString().matches("DONE|CANCELLED|FAILED"));
    }

    String origin() {
        return "http://127.0.0.1:" + context.getEnvironment().getProperty("local.server.port");
    }

    private Answer send(String method, String path, String body) {

        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(origin() + "/actuator/" + path))
                .method(method, HttpRequest.BodyPublishers.ofString(body));
        headers.forEach(request::header);
        HttpResponse<String> response = CLIENT.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString())
                .join();
        return new Answer(response.statusCode(), response.body());
    }

    @Override
    public void close() {
        context.close();
    }
}
