package dev.ringshard.rebalancer.scenario;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs every {@code .case} file on a Spring Boot application and on an unsharded database, and compares the results.
 * {@code -Dscenarios=regex} selects files by their relative path, and {@code -Dscenarios.directory} replaces the
 * directory. The format is described in that directory's README.
 */
class ScenarioTest {

    private static final Path DIRECTORY =
            Path.of(System.getProperty("scenarios.directory", "src/test/resources/scenarios"));
    private static final ScenarioServers SERVERS = new ScenarioServers();

    static List<String> findScenarios() throws IOException {
        Pattern filter = Pattern.compile(System.getProperty("scenarios", ""));
        try (Stream<Path> files = Files.walk(DIRECTORY)) {
            return files.map(file -> DIRECTORY.relativize(file).toString())
                    .filter(name -> name.endsWith(".case"))
                    .filter(filter.asPredicate())
                    .sorted()
                    .toList();
        }
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("findScenarios")
    @Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void matchesTheUnshardedDatabase(String name, @TempDir Path migrationDirectory) throws Exception {
        try (ScenarioCluster cluster = new ScenarioCluster(SERVERS, migrationDirectory);
                ScenarioInterpreter interpreter = new ScenarioInterpreter(cluster)) {
            interpreter.runFile(DIRECTORY.resolve(name));
        }
    }

    @AfterAll
    static void stopServers() {
        SERVERS.stopAll();
    }
}
