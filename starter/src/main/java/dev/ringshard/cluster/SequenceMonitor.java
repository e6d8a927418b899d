package dev.ringshard.cluster;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.Witness;
import dev.ringshard.schema.BlockUsage;
import dev.ringshard.schema.SequenceBlock;
import dev.ringshard.schema.Sequences;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads each shard's position in its sequence blocks, and renews a block before it runs out. Every instance has one. */
public final class SequenceMonitor implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(SequenceMonitor.class);
    private static final Duration NETWORK_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration POLL_INTERVAL = Duration.ofSeconds(5);
    private static final Duration SMALL_BLOCK_POLL_INTERVAL = Duration.ofSeconds(1);
    private static final Duration ACTIVE_SMALL_BLOCK_POLL_INTERVAL = Duration.ofMillis(100);

    /** An application can use so many values within {@link #POLL_INTERVAL}. */
    private static final long SMALL_BLOCK_SIZE = 100_000;

    /** Past this fraction, a renewal waits longer for its lock. */
    private static final double URGENT_THRESHOLD = 0.85;

    private final Connector connector;
    private final Supplier<ClusterState> currentCluster;
    private final Thread thread = Threads.named("ringshard-sequences").createThread(this::pollUntilClosed);
    private final Set<SequenceBlock> rewoundBlocks = new HashSet<>();
    private List<SequenceBlock> blocks = List.of();
    private long blocksRevision = -1;
    private String lastWarning = "";
    private volatile Map<SequenceBlock, BlockUsage> usages = Map.of();
    private volatile Map<String, Double> allocatedFractions = Map.of();
    private volatile boolean closed;

    public SequenceMonitor(Connector connector, Supplier<ClusterState> currentCluster) {
        this.connector = connector;
        this.currentCluster = currentCluster;
    }

    public void start() {
        thread.start();
    }

    /** Returns the latest reading of each block whose shard answered. */
    public List<BlockUsage> getUsages() {
        return usages.values().stream().filter(BlockUsage::confined).toList();
    }

    /** Returns for each sequence the fraction of its possible values that blocks have taken. */
    public Map<String, Double> getAllocatedFractions() {
        return allocatedFractions;
    }

    private void pollUntilClosed() {
        try {
            while (!closed) {
                Duration interval = POLL_INTERVAL;
                try {
                    interval = poll();
                } catch (RuntimeException e) {
                    warnOnce("Cannot check or renew the sequence blocks. " + e.getMessage());
                }
                Thread.sleep(interval);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Returns the time until the next poll. */
    private Duration poll() {
        ClusterState cluster = currentCluster.get();
        if (cluster.revision() != blocksRevision) {
            readBlocks(cluster);
        }
        Map<SequenceBlock, BlockUsage> previous = usages;
        Map<SequenceBlock, BlockUsage> latest = readUsages(cluster);
        usages = latest;
        rewoundBlocks.retainAll(Set.copyOf(blocks));
        Duration interval = POLL_INTERVAL;
        for (BlockUsage usage : latest.values()) {
            BlockUsage before = previous.getOrDefault(usage.block(), usage);
            if (usage.confined() && before.confined() && usage.lastValue() < before.lastValue()) {
                rewoundBlocks.add(usage.block());
            }
            if (usage.getRemainingCount() < SMALL_BLOCK_SIZE && !interval.equals(ACTIVE_SMALL_BLOCK_POLL_INTERVAL)) {
                interval = usage.equals(before) ? SMALL_BLOCK_POLL_INTERVAL : ACTIVE_SMALL_BLOCK_POLL_INTERVAL;
            }
        }
        List<BlockUsage> due = latest.values().stream()
                .filter(usage -> !usage.confined()
                        || usage.getUsedFraction() >= SequenceBlock.RENEWAL_THRESHOLD
                        || rewoundBlocks.contains(usage.block()))
                .toList();
        if (!due.isEmpty()) {
            renew(due);
        }
        return interval;
    }

    private void readBlocks(ClusterState cluster) {
        try (Session home = connector.openSharedHome()) {
            home.limitWaitsTo(NETWORK_TIMEOUT);
            blocks = SequenceBlock.readCurrent(home);
            allocatedFractions = blocks.isEmpty() ? Map.of() : new Sequences(home, cluster).readAllocatedFractions();
            blocksRevision = cluster.revision();
        } catch (ShardException e) {
            log.debug("Cannot read the sequence blocks from home", e); // The other shards are still read.
        }
    }

    private Map<SequenceBlock, BlockUsage> readUsages(ClusterState cluster) {
        List<SequenceBlock> current = blocks;
        Map<SequenceBlock, BlockUsage> latest = new HashMap<>();
        Probe.askOnSharedConnections(
                        connector,
                        cluster.id(),
                        cluster.shards().values().stream()
                                .filter(shard -> shard.ready() && !current.isEmpty())
                                .toList(),
                        shard -> BlockUsage.readAll(shard, current))
                .values()
                .forEach(result -> Objects.requireNonNullElse(result.value(), List.<BlockUsage>of())
                        .forEach(usage -> latest.put(usage.block(), usage)));
        return latest;
    }

    /** Instances take turns under the {@link SchemaLock}, and each reads the blocks again once it has that. */
    private void renew(List<BlockUsage> due) {
        try (Session home = connector.openHome()) {
            home.limitWaitsTo(NETWORK_TIMEOUT);
            if (!SchemaLock.tryTake(home)) {
                return;
            }
            ClusterState cluster = new Catalog(home).require();
            Set<SequenceBlock> current = Set.copyOf(SequenceBlock.readCurrent(home));
            for (BlockUsage usage : due) {
                if (current.contains(usage.block())) {
                    renewBlock(home, cluster, usage);
                }
            }
            Witness witness = Witness.ofCatalog(home);
            if (witness.revision() != cluster.revision()) {
                Probe.askOnSharedConnections(connector, cluster.id(), cluster.readyShards(), shard -> {
                    witness.tell(shard);
                    return true;
                });
            }
        }
    }

    private void renewBlock(Session home, ClusterState cluster, BlockUsage usage) {
        String shardName = Objects.requireNonNull(usage.block().shard());
        String sequence = usage.block().sequence();
        try (Session other = shardName.equals(Connector.HOME)
                ? null
                : connector.open(shardName, cluster.shard(shardName).url())) {
            Session shard = other == null ? home : other;
            shard.limitWaitsTo(NETWORK_TIMEOUT);
            new Identity(cluster.id(), shardName).require(shard);
            // A catalog that was restored would allocate values again.
            Agreement.require(home, Agreement.asking(List.of(shard)));
            new Sequences(home, cluster)
                    .renew(
                            shard,
                            sequence,
                            rewoundBlocks.contains(usage.block()),
                            Duration.ofMillis(usage.getUsedFraction() < URGENT_THRESHOLD ? 200 : 2000));
        } catch (ShardException | SetupException e) {
            warnOnce("Cannot renew the block of sequence %s on shard %s. %s"
                    .formatted(sequence, shardName, e.getMessage()));
        }
    }

    private void warnOnce(String warning) {
        if (!closed && !warning.equals(lastWarning)) {
            log.warn("{}", warning);
            lastWarning = warning;
        }
    }

    @Override
    public void close() {
        closed = true;
        thread.interrupt();
    }
}
