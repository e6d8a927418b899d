package dev.ringshard.benchmarks.rebalance;

import dev.ringshard.benchmarks.support.Application;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Login;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.rebalancer.job.Rebalancer;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.testkit.Database;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;

/** A rebalancer in a new JVM with a 256 MB heap. It ends when its input does, so it cannot outlive the benchmark. */
public final class RebalancerProcess implements AutoCloseable {

    /** When any move first and last passed a milestone. */
    record Span(Instant first, Instant last) {}

    private final Process process;
    private final BufferedReader output;

    RebalancerProcess(Database home) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx256m",
                "-classpath",
                System.getProperty("java.class.path"),
                RebalancerProcess.class.getName(),
                home.url(),
                home.username());
        builder.environment().put("PGPASSWORD", home.password());
        process = builder.redirectError(ProcessBuilder.Redirect.INHERIT).start();
        output = process.inputReader();
        if (output.readLine() == null) {
            throw new IllegalStateException("The rebalancer did not start");
        }
    }

    /** Stops the rebalancer, and returns when it passed each milestone. */
    Map<Milestone, Span> finish() throws IOException {
        close();
        Map<Milestone, Span> timeline = new EnumMap<>(Milestone.class);
        output.lines()
                .map(line -> line.split(" ", -1))
                .forEach(words -> timeline.put(
                        Milestone.valueOf(words[0]), new Span(Instant.parse(words[1]), Instant.parse(words[2]))));
        return timeline;
    }

    @Override
    public void close() throws IOException {
        process.getOutputStream().close();
    }

    public static void main(String[] arguments) throws IOException {
        Login home =
                new Login(ShardUrl.parse(arguments[0], "The URL of home"), arguments[1], System.getenv("PGPASSWORD"));
        Connector connector = new Connector(home, Map.of(), new Properties());
        Map<Milestone, Span> timeline = new ConcurrentHashMap<>();
        try (Rebalancer rebalancer = new Rebalancer(
                connector,
                Duration.ofSeconds(10),
                (move, milestone) -> timeline.compute(
                        milestone,
                        (key, span) -> new Span(span == null ? Instant.now() : span.first(), Instant.now())))) {
            rebalancer.start();
            System.out.println("Started on ring version "
                    + Application.state(connector).ring().version());
            System.in.transferTo(OutputStream.nullOutputStream());
        }
        timeline.forEach((milestone, span) -> System.out.println(milestone + " " + span.first() + " " + span.last()));
    }
}
