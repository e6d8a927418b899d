package dev.ringshard.docker;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.Yaml;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** docker/compose.yaml and its Dockerfiles, as far as a test can follow them without Docker. */
final class ComposeFile {

    private static final Path FOLDER = Path.of("../docker").toAbsolutePath().normalize();
    private static final Pattern VARIABLE = Pattern.compile("\\$\\{(\\w+):([?-])([^}]+)}");

    /** A service, with the variables that the user has set. */
    record Service(String name, JsonNode definition, Map<String, String> variables) {

        Map<String, String> environment() {
            Map<String, String> environment = new HashMap<>();
            definition.get("environment").forEachEntry((key, value) -> environment.put(key, interpolate(value)));
            return environment;
        }

        /** Returns the list at a JSON pointer, or nothing. */
        List<String> list(String pointer) {
            return definition.at(pointer).valueStream().map(this::interpolate).toList();
        }

        /** Returns the arguments of each instruction of one kind in its Dockerfile. */
        List<String> instructions(String kind) throws IOException {
            return Files.readAllLines(
                            context().resolve(definition.at("/build/dockerfile").asString()))
                    .stream()
                    .filter(line -> line.startsWith(kind + " "))
                    .map(line -> line.substring(kind.length() + 1))
                    .toList();
        }

        /** Returns the file behind each path that is copied into the image. Each must exist, and not be ignored. */
        Map<String, Path> files() throws IOException {
            Map<String, Path> files = new HashMap<>();
            for (String copy : instructions("COPY")) {
                String[] paths = copy.replaceAll("--\\S+ ", "").split(" ", 2);
                assertThat(Files.readAllLines(context().resolve(".dockerignore")))
                        .contains("!" + paths[0]);
                Path source = context().resolve(paths[0]);
                try (DirectoryStream<Path> found = Files.newDirectoryStream(
                        source.getParent(), source.getFileName().toString())) {
                    found.forEach(file -> assertThat(files.put(paths[1], file))
                            .as("another %s", source)
                            .isNull());
                }
                assertThat(files).as("%s exists", source).containsKey(paths[1]);
            }
            return files;
        }

        /** Returns the image's command, with the files where they are here. */
        List<String> entrypoint() throws IOException {
            Map<String, Path> files = files();
            return JsonMapper.shared()
                    .readTree(instructions("ENTRYPOINT").getFirst())
                    .valueStream()
                    .map(JsonNode::asString)
                    .map(word -> word.startsWith("/") ? files.get(word).toString() : word)
                    .toList();
        }

        private Path context() {
            return FOLDER.resolve(definition.at("/build/context").asString());
        }

        private String interpolate(JsonNode text) {
            return VARIABLE.matcher(text.asString()).replaceAll(variable -> {
                String value = variables.getOrDefault(
                        variable.group(1), variable.group(2).equals("-") ? variable.group(3) : null);
                return Matcher.quoteReplacement(requireNonNull(value, variable.group(3)));
            });
        }
    }

    private ComposeFile() {}

    static Map<String, Service> read(Map<String, String> variables) throws IOException {
        Object yaml = new Yaml().load(Files.readString(FOLDER.resolve("compose.yaml")));
        JsonNode file = JsonMapper.shared().valueToTree(yaml);
        Map<String, Service> services = new LinkedHashMap<>();
        file.get("services")
                .forEachEntry((name, definition) -> services.put(name, new Service(name, definition, variables)));
        return services;
    }
}
