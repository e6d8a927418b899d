package dev.ringshard.rebalancer.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.rebalancer.Counters;
import dev.ringshard.rebalancer.TestCluster;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.testkit.Database;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Things that could stall or fail a job, and that a schedule meets only by chance, or not at all. */
class ObstaclesTest {

    @AutoClose
    private final TestCluster cluster = new TestCluster(Counters.SCHEMA, Counters.TABLES);

    @Test
    void aReaderOfAnEmptyTargetDoesNotHoldTheJobUp() throws Exception {
        Database target = emptyTarget();
        try (Connection reader = target.connect()) {
            reader.setAutoCommit(false);
            reader.createStatement().execute("SELECT FROM entries");

            assertThat(cluster.rebalance().state()).isEqualTo(Job.State.DONE);
        }
        assertThat(cluster.everywhere("SELECT id FROM counters")).hasSize(Counters.KEYS);
        cluster.assertNoCopies();
    }

    @Test
    void aJobNamesTheTransactionBehindWhichItQueuesForALock() throws Exception {
        try (Session reader = cluster.connector.open("s1", emptyTarget().url(), "backup")) {
            AtomicBoolean begun = new AtomicBoolean();
            cluster.listener = (move, milestone) -> {
                if (!begun.getAndSet(true)) {
                    reader.execute("BEGIN; LOCK entries IN ACCESS SHARE MODE");
                }
            };

            Job job = cluster.awaitJob(
                    cluster.jobs.start(null, null),
                    now -> String.valueOf(now.waitingFor()).contains("on shard s1 (application 'backup'"));
            reader.execute("COMMIT");

            assertThat(cluster.awaitEnd(job).state()).isEqualTo(Job.State.DONE);
        }
    }

    @Test
    void aConnectionThatWasLostEarlierIsAFailureThatMayPass() {
        Session session = cluster.connector.openHome();
        session.close();

        assertThatExceptionOfType(ShardException.class)
                .isThrownBy(() -> session.execute("SELECT 1"))
                .matches(ShardException::isTransient);
    }

    @Test
    void bothEndsOfAnIdleSessionProbeTheOtherWithinSeconds() {
        assumeTrue(Files.exists(Path.of("/proc/net/tcp")), "Only Linux shows a socket's timer");
        try (Session session = cluster.connector.openHome()) {
            String client = ":%04X".formatted(session.number("SELECT inet_client_port()"));
            String server = ":%04X".formatted(session.number("SELECT inet_server_port()"));

            Waits.until("two keep-alive timers", () -> probesSoon(client, server) && probesSoon(server, client));
        }
    }

    /** The kernel lists a keep-alive timer as 02, and what is left of it in hundredths of a second. */
    private static boolean probesSoon(String localPort, String remotePort) throws Exception {
        for (Path table : List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"))) {
            for (String line : Files.exists(table) ? Files.readAllLines(table) : List.<String>of()) {
                String[] fields = line.strip().split("\\s+", -1);
                if (fields[1].endsWith(localPort) && fields[2].endsWith(remotePort) && fields[5].startsWith("02:")) {
                    return Long.parseLong(fields[5].substring(3), 16) <= 500;
                }
            }
        }
        return false;
    }

    private Database emptyTarget() {
        cluster.databases.get("home").execute(Counters.ROWS);
        cluster.startInstance();
        cluster.startRebalancer();
        Database target = cluster.addShard("s1");
        Waits.until(
                "s1 to be ready",
                () -> cluster.state().shards().values().stream().allMatch(Shard::ready));
        return target;
    }
}
