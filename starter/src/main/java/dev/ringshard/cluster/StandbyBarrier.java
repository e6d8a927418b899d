package dev.ringshard.cluster;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.StandbyWaits;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ownership.Term;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Waits until a shard's standbys have received all that the shard has committed. A promotion replays whatever a standby
 * has received, so a delayed or paused replay is not waited for. It holds no lock and no transaction while it waits.
 */
public final class StandbyBarrier {

    private static final String REPLICATION = Sql.resource(StandbyBarrier.class, "replication.sql");
    private static final Duration MAX_POLL_INTERVAL = Duration.ofMillis(250);
    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    /** A row of {@code replication.sql}. */
    private record Receiver(boolean slot, String name, int connectionCount, int confirmedCount, boolean readable) {}

    private final Term term;
    private final Supplier<Set<String>> skippedNames;
    private final String skipRequest;

    /**
     * @param skippedNames the standbys that are not waited for, read at each poll
     * @param skipRequest the request that adds to {@code skippedNames}, for messages
     */
    public StandbyBarrier(Term term, Supplier<Set<String>> skippedNames, String skipRequest) {
        this.term = term;
        this.skippedNames = skippedNames;
        this.skipRequest = skipRequest;
    }

    public static StandbyBarrier createForJob(Term term, long job) {
        return new StandbyBarrier(
                term,
                () -> term.with(Connector.HOME, home -> new StandbyWaits(home).readSkipped(job)),
                "POST /actuator/rebalance/" + job);
    }

    /** Waits without a timeout. During a long wait, {@code onLag} receives what it waits for a few times a second. */
    public void await(String shard, Consumer<String> onLag) {
        long heartbeat = term.with(shard, primary -> primary.number("SELECT ringshard.beat()"));
        String lsn = term.with(shard, primary -> primary.strings("SELECT pg_current_wal_flush_lsn()"))
                .getFirst();
        long startNanos = System.nanoTime();
        try (ListedStandbys listed = new ListedStandbys(term.getConnector(), heartbeat, lsn)) {
            for (long intervalMillis = 2;
                    ;
                    intervalMillis = Math.min(2 * intervalMillis, MAX_POLL_INTERVAL.toMillis())) {
                term.requireOpen();
                List<LaggingStandby> lagging = findLagging(shard, lsn, listed);
                if (lagging.isEmpty()) {
                    return;
                } else if (System.nanoTime() - startNanos > MAX_POLL_INTERVAL.toNanos()) {
                    onLag.accept(LaggingStandby.describeWait(lagging, skipRequest));
                }
                Pause.sleep(Duration.ofMillis(intervalMillis));
            }
        }
    }

    /** Throws {@link SetupException} after a timeout, for a caller that has no job in which to show the wait. */
    public void awaitWithTimeout(String shard) {
        long startNanos = System.nanoTime();
        await(shard, wait -> {
            if (System.nanoTime() - startNanos > TIMEOUT.toNanos()) {
                throw new SetupException(
                        "A move's copies cannot be cleaned up yet. Waited %d s for %s."
                                .formatted(TIMEOUT.toSeconds(), wait),
                        "Do that, or let the standby catch up, and then try again.");
            }
        });
    }

    private List<LaggingStandby> findLagging(String shardName, String lsn, ListedStandbys listed) {
        Set<String> skipped = skippedNames.get();
        Shard shard =
                term.with(Connector.HOME, home -> new Catalog(home).read()).shard(shardName);
        List<LaggingStandby> lagging = new ArrayList<>();
        int listedConnectionCount = 0;
        for (String url : shard.standbys()) {
            String name = shardName + "/" + url.replaceAll("\\?.*|[\\s\"\\\\]", "");
            if (!skipped.contains(name)) {
                ListedStandbys.Status status = listed.readStatus(shard, url);
                listedConnectionCount += status.streamsWithoutSlot() ? 1 : 0;
                if (status.lagReason() != null) {
                    lagging.add(new LaggingStandby(name, status.lagReason()));
                }
            }
        }
        Map<String, Receiver> connections = new HashMap<>();
        for (Receiver receiver : readReceivers(shardName, lsn)) {
            if (!receiver.slot) {
                connections.put(receiver.name, receiver);
            } else if (receiver.confirmedCount == 0) {
                lagging.add(new LaggingStandby(
                        shardName + "/slot/" + receiver.name,
                        receiver.connectionCount == 0 ? "its replication slot is inactive" : "it lags"));
            }
        }
        lagging.addAll(findLaggingConnections(shardName, connections, listedConnectionCount));
        lagging.removeIf(standby -> skipped.contains(standby.name()));
        return lagging;
    }

    private List<Receiver> readReceivers(String shard, String lsn) {
        return term.with(
                shard,
                primary -> primary.list(
                        REPLICATION,
                        (row, _) -> new Receiver(
                                row.getBoolean(1), row.getString(2), row.getInt(3), row.getInt(4), row.getBoolean(5)),
                        lsn));
    }

    /**
     * Checks the connections without a slot, and those that the job saw earlier. Nothing visible to an unprivileged role
     * ties a connection to a listed standby, so they are matched by count.
     */
    private List<LaggingStandby> findLaggingConnections(
            String shard, Map<String, Receiver> connections, int listedConnectionCount) {
        String timeline = term.with(shard, primary -> primary.strings("SELECT ringshard.current_timeline()"))
                .getFirst();
        Map<String, Integer> recordedCounts =
                term.with(Connector.HOME, home -> new StandbyWaits(home).readConnectionCounts(shard, timeline));
        Map<String, Integer> expectedCounts = new TreeMap<>(recordedCounts);
        connections.forEach((name, receiver) -> expectedCounts.merge(name, receiver.connectionCount, Math::max));
        if (expectedCounts.values().stream().mapToInt(Integer::intValue).sum() <= listedConnectionCount) {
            return List.of();
        }
        if (!expectedCounts.equals(recordedCounts)) {
            term.use(
                    Connector.HOME,
                    home -> new StandbyWaits(home).saveConnectionCounts(shard, timeline, expectedCounts));
        }
        List<LaggingStandby> lagging = new ArrayList<>();
        expectedCounts.forEach((name, expectedCount) -> {
            Receiver receiver = connections.getOrDefault(name, new Receiver(false, name, 0, 0, true));
            if (receiver.confirmedCount < expectedCount) {
                lagging.add(new LaggingStandby(shard + "/connection/" + name, describeLag(receiver, expectedCount)));
            }
        });
        return List.copyOf(lagging);
    }

    private static String describeLag(Receiver receiver, int expectedCount) {
        if (receiver.connectionCount < expectedCount) {
            return "it has disconnected";
        }
        return receiver.readable
                ? "it lags"
                : "the role cannot read its position: list it in the shard's standbys, or grant the role pg_read_all_stats";
    }
}
