package dev.ringshard.rebalancer.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.jdbc.Threads;
import dev.ringshard.testkit.Database;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** A JVM of its own, which reaches the shards through a proxy of its own. {@link Parent} is its side of the link. */
final class Child implements AutoCloseable {

    final String name;
    final Proxy proxy = new Proxy();
    final BlockingQueue<String> said = new LinkedBlockingQueue<>();

    private final Process process;
    private final PrintStream commands;

    Child(Class<?> main, String name, Map<String, Database> shards, Path logs) {
        this.name = name;
        ProcessBuilder builder = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx96m",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-XX:-UsePerfData",
                        "-Dringshard.log=INFO",
                        main.getName())
                .redirectError(logs.resolve(name + ".log").toFile());
        Map<String, String> environment = builder.environment();
        environment.put("CLASSPATH", System.getProperty("java.class.path"));
        environment.put(Parent.NAME, name);
        shards.forEach((shard, database) -> {
            environment.put(Parent.URL + shard, proxy.open(shard, database));
            environment.put(Parent.USERNAME, database.username());
            environment.put(Parent.PASSWORD, database.password());
        });
        process = start(builder);
        commands = new PrintStream(process.getOutputStream(), true, UTF_8);
        Threads.named(name).execute(() -> {
            try {
                process.inputReader(UTF_8).lines().forEach(said::add);
            } catch (UncheckedIOException e) {
                // Killing a process closes its pipes.
            }
        });
    }

    static Process start(ProcessBuilder builder) {
        try {
            return builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void tell(String command) {
        commands.println(command);
    }

    /** Returns the next line that starts with the word, without it. */
    String await(String word) {
        Waits.until(name + " to say " + word, () -> {
            assertThat(process.isAlive()).as("%s is alive", name).isTrue();
            return said.stream().anyMatch(line -> line.startsWith(word));
        });
        String line =
                said.stream().filter(each -> each.startsWith(word)).findFirst().orElseThrow();
        said.remove(line);
        return line.substring(word.length()).strip();
    }

    void freeze() {
        signal("STOP");
    }

    void wake() {
        signal("CONT");
    }

    private void signal(String signal) {
        Process kill = start(new ProcessBuilder("sh", "-c", "kill -" + signal + " " + process.pid()));
        assertThat(kill.onExit().join().exitValue()).isZero();
    }

    /** Sends SIGKILL. */
    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
        proxy.close();
    }
}
