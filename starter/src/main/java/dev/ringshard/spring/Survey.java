package dev.ringshard.spring;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Trust;
import dev.ringshard.cluster.Probe;
import dev.ringshard.commit.Coordinator;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.PositionCache;
import dev.ringshard.ownership.RestoreCheck;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.context.event.EventListener;

/** A visit to the catalog and to every shard, for health and meters. A silent shard holds it up for some seconds. */
final class Survey {

    private static final Duration SILENCE = Duration.ofSeconds(5);

    /**
     * @param cluster null if the catalog has never been read
     * @param inDoubt each shard's count of transactions in doubt, or why it gave none
     */
    record Findings(@Nullable ClusterState cluster, Map<String, Probe.Result<Integer>> inDoubt) {}

    private final Connector connector;

    /** The last state read, for when home is down. */
    private volatile @Nullable ClusterState known;

    private final PositionCache recordedPositions = new PositionCache();

    private volatile @Nullable Findings latest;

    Survey(Connector connector) {
        this.connector = connector;
    }

    /** Reads the catalog once at the start, so that the shards are known even if home is down at the first visit. */
    @EventListener(ContextRefreshedEvent.class)
    void readCatalog() {
        try (Session home = connector.openSharedHome()) {
            home.limitWaitsTo(SILENCE);
            known = new Catalog(home).find().orElse(known);
            recordedPositions.refresh(home);
        } catch (ShardException e) {
            // The probe of home reports it.
        }
    }

    Findings take() {
        readCatalog();
        ClusterState cluster = known;
        Findings findings = new Findings(
                cluster,
                cluster == null
                        ? Map.of()
                        : Probe.askOnSharedConnections(
                                connector,
                                cluster.id(),
                                cluster.shards().values(),
                                shard -> probeShard(shard, cluster)));
        latest = findings;
        return findings;
    }

    /** Returns the shard's count of transactions in doubt, or throws if it is refused as a copy or a restore. */
    private int probeShard(Session shard, ClusterState cluster) {
        if (shard.shard().equals(Connector.HOME)) {
            new Trust(shard).require();
        }
        if (cluster.shard(shard.shard()).ready()) {
            RestoreCheck.requireRanges(shard, cluster);
            recordedPositions.requirePosition(shard);
        }
        return Coordinator.inDoubtOn(shard, cluster.id());
    }

    Optional<Findings> latest() {
        return Optional.ofNullable(latest);
    }
}
