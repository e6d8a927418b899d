package dev.ringshard.rebalancer.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.rebalancer.Servers;
import dev.ringshard.rebalancer.TestCluster;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.repair.Audit;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.testkit.Database;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs instances of the released commit, built from the repository's history, beside instances of this one. */
@Tag("long")
class RollingUpgradeTest {
    private static final String RELEASED_COMMIT = "bbb1677";
    private static final String SCHEMA = """
            CREATE TABLE accounts (id bigint PRIMARY KEY, balance bigint NOT NULL);
            CREATE TABLE tickets (id serial PRIMARY KEY, account_id bigint NOT NULL);
            CREATE TABLE counters (id int PRIMARY KEY, value bigint NOT NULL);
            CREATE TABLE settings (name text PRIMARY KEY)
            """;

    @TempDir
    private Path directory;

    @Test
    void oldAndNewInstancesServeSideBySideThroughTheUpgradeAJobAndARollback() throws Exception {
        String releasedClassPath = buildReleasedCommit();
        try (TestCluster cluster =
                new TestCluster(Servers.shared().createDatabase(), SCHEMA, new TableSettings(Map.of(), List.of()))) {
            Database home = cluster.databases.get("home");
            home.execute("INSERT INTO counters VALUES (1, 0); INSERT INTO accounts SELECT generate_series(1, %d), 0"
                    .formatted(TrafficApplication.ACCOUNT_COUNT));
            Application old = startApplication(cluster, releasedClassPath, "old");
            addShard(cluster, "s1");

            Application upgraded = startApplication(cluster, System.getProperty("java.class.path"), "new");
            addShard(cluster, "s2");
            Application rolledBack = startApplication(cluster, releasedClassPath, "rolled-back");
            long transactionCount = old.stop();
            addShard(cluster, "s3");
            transactionCount += rolledBack.stop() + upgraded.stop();
            transactionCount += startApplication(cluster, System.getProperty("java.class.path"), "last")
                    .stop();

            assertThat(cluster.everywhere("SELECT sum(balance) FROM accounts").stream()
                            .mapToLong(Long::parseLong)
                            .sum())
                    .isEqualTo(transactionCount);
            assertThat(cluster.everywhere("SELECT id FROM tickets"))
                    .hasSize((int) transactionCount)
                    .doesNotHaveDuplicates();
            assertThat(new Audit(cluster.connector).run().findings()).isEmpty();
        }
    }

    private static void addShard(TestCluster cluster, String name) {
        cluster.addShard(name);
        assertThat(cluster.rebalance().state()).isEqualTo(Job.State.DONE);
    }

    /** Returns the released commit's class path, followed by that of {@link TrafficApplication}. */
    private String buildReleasedCommit() throws Exception {
        Path log = directory.resolve("build.log");
        Process build = new ProcessBuilder("sh", "-ec", """
                        git -C .. archive "$1" | tar -x -C "$2" && cd "$2"
                        ./mvnw -B -q -pl rebalancer -am compile dependency:build-classpath -Dmdep.outputFile=target/class-path
                        """, "sh", RELEASED_COMMIT, directory.toString())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        assertThat(build.waitFor()).as(Files.readString(log)).isZero();
        return String.join(
                File.pathSeparator,
                directory.resolve("rebalancer/target/classes").toString(),
                Files.readString(directory.resolve("rebalancer/target/class-path"))
                        .strip(),
                Path.of("target/test-classes").toAbsolutePath().toString());
    }

    private Application startApplication(TestCluster cluster, String classPath, String name) throws IOException {
        Database home = cluster.databases.get("home");
        Path log = directory.resolve(name + ".log");
        Process process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        classPath,
                        TrafficApplication.class.getName(),
                        "--spring.datasource.url=" + home.url(),
                        "--spring.datasource.username=" + home.username(),
                        "--spring.datasource.password=" + home.password(),
                        "--spring.flyway.enabled=false",
                        "--ringshard.tables.accounts=id",
                        "--ringshard.tables.tickets=account_id",
                        "--ringshard.reference-tables=counters")
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        cluster.closing(process::destroyForcibly);
        await().atMost(Duration.ofMinutes(1))
                .until(() -> !process.isAlive() || Files.readString(log).contains(TrafficApplication.STARTED));
        assertThat(process.isAlive()).as(Files.readString(log)).isTrue();
        return new Application(process, log);
    }

    private record Application(Process process, Path log) {
        /** Returns the number of transactions that it committed. */
        long stop() throws Exception {
            assertThat(process.isAlive()).as(Files.readString(log)).isTrue();
            process.getOutputStream().write("\n".getBytes(UTF_8));
            process.getOutputStream().flush();
            assertThat(process.waitFor()).as(Files.readString(log)).isZero();
            return Files.readAllLines(log).stream()
                    .filter(line -> line.startsWith(TrafficApplication.COUNT_PREFIX))
                    .mapToLong(line -> Long.parseLong(line.substring(TrafficApplication.COUNT_PREFIX.length())))
                    .sum();
        }
    }
}
