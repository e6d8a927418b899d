package dev.ringshard.benchmarks.startup;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** One contender's way to start {@link FirstQuery} in a new JVM. */
record Launch(String classPath, Map<String, String> properties) {
    List<String> command() {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-classpath",
                classPath,
                FirstQuery.class.getName(),
                "--spring.main.banner-mode=off"));
        properties.forEach((name, value) -> command.add("--" + name + "=" + value));
        return command;
    }

    /** Returns the seconds until the query has answered, once the process has ended. */
    double seconds() throws IOException {
        long started = System.nanoTime();
        Process process = new ProcessBuilder(command())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        try (BufferedReader output = process.inputReader()) {
            if (output.lines().noneMatch(FirstQuery.ANSWERED::equals)) {
                throw new IllegalStateException("The application ended before its query was answered");
            }
            return (System.nanoTime() - started) / 1e9;
        } finally {
            process.onExit().join();
        }
    }
}
