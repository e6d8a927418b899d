package dev.ringshard.frameworks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.Move;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.JobDesk;
import dev.ringshard.rebalancer.job.ShardDesk;
import dev.ringshard.testkit.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.springframework.jdbc.support.JdbcUtils;

/** One job that moves every key, from home and s1 to s2 and s3 or back, and that can be held on its way. */
public final class Rebalance implements AutoCloseable {
    private static final double A_BYTE_A_SECOND = 1e-6;

    private final JobDesk jobs;
    private final long id;
    private final List<Connection> gateHolders = new ArrayList<>();
    private final List<Database> sources = new ArrayList<>();

    private Rebalance(Connector connector, TestShards shards, Double megabytesPerSecond) {
        ShardDesk desk = new ShardDesk(connector);
        boolean fromHome = desk.list().stream().anyMatch(shard -> shard.name().equals("home") && shard.share() > 0);
        List<String> targets = fromHome ? List.of("s2", "s3") : List.of("home", "s1");
        targets.forEach(name ->
                desk.put(name, name.equals("home") ? null : shards.get(name).url(), 1.0));
        shards.names().stream().filter(name -> !targets.contains(name)).forEach(name -> {
            desk.put(name, null, 0.0);
            sources.add(shards.get(name));
        });
        jobs = new JobDesk(connector);
        id = jobs.start(null, megabytesPerSecond).id();
    }

    /** Starts a job that gets no further than its first rows until it is told to. */
    public static Rebalance crawling(Connector connector, TestShards shards) {
        return new Rebalance(connector, shards, A_BYTE_A_SECOND);
    }

    public static void run(Connector connector, TestShards shards) {
        new Rebalance(connector, shards, null).close();
    }

    /** Pauses the job once it copies, so that the sources log every write. */
    public void holdInCopy() {
        awaitJob(job -> job.bytesCopied() > 0);
        jobs.steer(id, true, null);
    }

    /**
     * Lets the job go on until its first move is announced, where a long transaction holds it up. Returns that move's
     * source, whose keys now take the checked path.
     */
    public String holdAnnounced() throws SQLException {
        for (Database source : sources) {
            Connection holder = source.connect();
            gateHolders.add(holder);
            holder.setAutoCommit(false);
            try (Statement statement = holder.createStatement()) {
                statement.execute("LOCK TABLE ringshard.gate IN ROW SHARE MODE");
            }
        }
        jobs.steer(id, false, 0.0);
        return awaitJob(job -> String.valueOf(job.waitingFor()).contains("transaction of pid")).moves().stream()
                .filter(move -> move.state() == Move.State.HANDING_OVER)
                .findFirst()
                .orElseThrow()
                .from();
    }

    /** Lets the job run to its end. */
    @Override
    public void close() {
        gateHolders.forEach(JdbcUtils::closeConnection);
        try {
            jobs.steer(id, false, 0.0);
        } catch (JobDesk.Conflict ended) {
            // There is nothing left to let go.
        }
        Job job = awaitJob(Job::hasEnded);
        assertThat(job.state()).as("%s", job).isEqualTo(Job.State.DONE);
        assertThat(job.moves().stream().mapToDouble(Job.MoveView::share).sum()).isCloseTo(1, within(1e-6));
    }

    private Job awaitJob(Predicate<Job> condition) {
        return await().atMost(Duration.ofMinutes(2))
                .pollInSameThread()
                .until(() -> jobs.find(id).orElseThrow(), condition.or(Job::hasEnded));
    }
}
