package dev.ringshard.docker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.docker.ComposeFile.Service;
import dev.ringshard.testkit.PostgresCluster;
import dev.ringshard.testkit.PostgresServer;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.PGConnection;

/** The Compose file's services as plain processes on loopback. Only hosts and ports differ from the file's. */
final class Stack implements AutoCloseable {

    private static final Pattern STARTED = Pattern.compile("Tomcat started on port (\\d+)");
    private static final Pattern DATABASE_ADDRESS = Pattern.compile("//(\\w+):5432/");

    private final Path logs;
    private final List<Process> processes = new ArrayList<>();
    private final Map<String, PostgresServer> shards = new HashMap<>();
    private final Map<String, Integer> ports = new HashMap<>();
    private PostgresCluster servers;

    Stack(Path logs) {
        this.logs = logs;
    }

    /** Does what the postgres image does with a new volume. */
    void startShards(List<Service> services) throws Exception {
        PostgresCluster.Builder builder =
                PostgresCluster.builder().servers(services.size()).durable(false);
        List<String> command = services.getFirst().list("/command");
        command.stream()
                .map(word -> word.split("=", 2))
                .filter(setting -> setting.length == 2)
                .forEach(setting -> builder.setting(setting[0], setting[1]));
        servers = builder.start();
        for (Service service : services) {
            assertThat(service.list("/command")).isEqualTo(command);
            PostgresServer server = servers.server(shards.size());
            shards.put(service.name(), server);
            ports.put(service.name(), server.port());
            Map<String, String> environment = service.environment();
            environment.put("PGPASSWORD", environment.get("POSTGRES_PASSWORD"));
            try (Connection superuser = server.connectAsSuperuser("postgres")) {
                superuser
                        .unwrap(PGConnection.class)
                        .alterUserPassword(
                                "postgres", environment.get("PGPASSWORD").toCharArray(), null);
            }
            Path script = service.files().get("/docker-entrypoint-initdb.d/init.sql");
            List<String> psql = List.of(
                    "psql", "-X", "-h", "127.0.0.1", "-p", "" + server.port(), "-U", "postgres", "-f", "" + script);
            int exit = start(service.name(), psql, environment).waitFor();
            assertThat(exit).as(log(service.name())).isZero();
            assertThat(isHealthy(service)).isTrue();
        }
    }

    /** Returns its address, once it is healthy. */
    String startJar(Service service) throws Exception {
        for (String needed : service.definition().get("depends_on").propertyNames()) {
            assertThat(ports).containsKey(needed);
        }
        Map<String, String> environment = service.environment();
        environment.replaceAll((name, value) -> name.endsWith("_URL") ? here(value) : value);
        environment.putAll(Map.of(
                "SERVER_ADDRESS", "127.0.0.1",
                "SERVER_PORT", "0",
                "JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"));
        Process process = start(service.name(), service.entrypoint(), environment);
        await().atMost(Duration.ofMinutes(2))
                .until(() -> !process.isAlive()
                        || STARTED.matcher(log(service.name())).find());
        Matcher started = STARTED.matcher(log(service.name()));
        assertThat(started.find()).as(log(service.name())).isTrue();
        ports.put(service.name(), Integer.valueOf(started.group(1)));
        await().atMost(Duration.ofMinutes(1)).until(() -> isHealthy(service));
        return "http://127.0.0.1:" + started.group(1);
    }

    /** Runs the service's own health check. */
    boolean isHealthy(Service service) throws Exception {
        List<String> check = service.list("/healthcheck/test").stream()
                .skip(1)
                .map(word -> word.replaceAll("\\b(5432|8080)\\b", "" + ports.get(service.name())))
                .toList();
        return start("check", check, Map.of()).waitFor() == 0;
    }

    /** Returns a URL of the Compose network as it is here. */
    String here(String url) {
        return DATABASE_ADDRESS
                .matcher(url)
                .replaceAll(host -> "//127.0.0.1:" + shard(host.group(1)).port() + "/");
    }

    PostgresServer shard(String name) {
        return shards.get(name);
    }

    String log(String service) throws IOException {
        return new String(Files.readAllBytes(logs.resolve(service)), StandardCharsets.UTF_8);
    }

    private Process start(String log, List<String> command, Map<String, String> environment) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(logs.resolve(log).toFile());
        builder.environment().clear();
        builder.environment()
                .put(
                        "PATH",
                        Path.of(System.getProperty("java.home"), "bin") + File.pathSeparator + System.getenv("PATH"));
        builder.environment().put("LC_ALL", "C.UTF-8");
        builder.environment().putAll(environment);
        Process process = builder.start();
        processes.add(process);
        return process;
    }

    @Override
    public void close() {
        processes.forEach(process -> process.destroyForcibly().onExit().join());
        if (servers != null) {
            servers.close();
        }
    }
}
