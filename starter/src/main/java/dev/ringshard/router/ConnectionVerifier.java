package dev.ringshard.router;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.Trust;
import dev.ringshard.cluster.Probe;
import dev.ringshard.cluster.ReferenceRecovery;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.Position;
import dev.ringshard.ownership.PositionCache;
import dev.ringshard.ownership.PositionStore;
import dev.ringshard.ownership.RestoreCheck;
import dev.ringshard.ownership.Testimony;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Checks each new pool connection for a copied or restored database. Other shards are consulted only when the database is
 * in a run that this instance has not verified, as after a restart. Those that do not answer cannot object.
 */
final class ConnectionVerifier {
    private final Connector connector;
    private final String homeRunAtStart;
    private final Map<String, String> verifiedRuns = new ConcurrentHashMap<>();
    private final PositionCache recordedPositions = new PositionCache();
    private volatile ClusterState cluster;

    /** The deployment has just verified {@code home}, and recorded there the position of each shard that it verified. */
    ConnectionVerifier(Connector connector, Session home, ClusterState cluster) {
        this.cluster = cluster;
        this.connector = connector;
        PositionStore positions = new PositionStore(home);
        homeRunAtStart = positions.readCurrentRun();
        verifiedRuns.put(Connector.HOME, homeRunAtStart);
        positions.readPeerPositionsOfCurrentRun().forEach((shard, position) -> verifiedRuns.put(shard, position.run()));
        recordedPositions.refresh(home);
    }

    /** Reads the recorded positions ahead of need: home may be down, or restored too, when a shard comes back. */
    void refreshPositions() {
        if (cluster.shards().size() > 1) {
            try (Session home = connector.openSharedHome()) {
                new Identity(cluster.id(), Connector.HOME).require(home);
                recordedPositions.refresh(home);
            } catch (ShardException | SetupException e) {
                // The lease reports that home is down or refused.
            }
        }
    }

    /** Returns the shards that {@code next} newly reports as refused. */
    List<String> follow(ClusterState next) {
        Map<String, Shard> previous = cluster.shards();
        cluster = next;
        return next.readyShards().stream()
                .filter(shard -> shard.problem() != null && !shard.equals(previous.get(shard.name())))
                .map(Shard::name)
                .toList();
    }

    /** Throws a {@code ShardException} if the connection must not be used. */
    void verify(Session connection) {
        Connector.requirePrimary(connection);
        // First, because no remedy for a lost position helps a shard that has other ranges.
        RestoreCheck.requireRanges(connection, cluster);
        String run = new PositionStore(connection).readCurrentRun();
        if (!run.equals(verifiedRuns.get(connection.shard()))) {
            verifyRun(connection, run);
        }
    }

    /** Makes the shard's next connection consult the other shards again. */
    void invalidate(String shard) {
        verifiedRuns.remove(shard);
    }

    /** One at a time, so that it holds at most one extra connection to a shard. */
    private synchronized void verifyRun(Session connection, String run) {
        String name = connection.shard();
        if (run.equals(verifiedRuns.get(name))) {
            return;
        }
        if (name.equals(Connector.HOME)) {
            verifyHome(connection, run);
        } else if (!verifyShard(connection)) {
            return;
        }
        verifiedRuns.put(name, new PositionStore(connection).readCurrentRun());
    }

    private void verifyHome(Session home, String run) {
        List<Shard> others =
                cluster.readyShards().stream().filter(shard -> !shard.isHome()).toList();
        Probe.askOnSharedConnections(
                        connector, cluster.id(), others, shard -> new PositionStore(shard).readPeerPositions())
                .forEach((name, result) -> Optional.ofNullable(result.value())
                        .flatMap(positions -> RestoreCheck.findHomeLoss(home, name, positions.get(Connector.HOME)))
                        .ifPresent(reason -> {
                            throw RestoreCheck.createRefusal(
                                    home, "it is not used, because " + reason + ". " + Trust.REMEDIES);
                        }));
        // A rebuild accepts home's loss before it has replaced home's sequence blocks and reference rows.
        if (!run.equals(homeRunAtStart) && Catalog.FORMAT.isWholeOn(home)) {
            new Trust(home).require();
        }
    }

    /**
     * An older home refuses the shard only if it is the home that this instance started on: then it was a copy all along,
     * and the shard belongs to another cluster. A home that was restored since is refused by itself.
     *
     * @return whether home answered. If it did not, the shard is used, and its next connection is verified again
     */
    private boolean verifyShard(Session shard) {
        record HomeAnswer(Optional<String> homeLoss, long referenceVersion) {}
        Position homePosition = new PositionStore(shard).readPeerPositions().get(Connector.HOME);
        HomeAnswer answer = Probe.askOnSharedConnections(
                        connector, cluster.id(), List.of(cluster.shard(Connector.HOME)), home -> {
                            recordedPositions.refresh(home);
                            return new HomeAnswer(
                                    new PositionStore(home).readCurrentRun().equals(homeRunAtStart)
                                            ? RestoreCheck.findHomeLoss(home, shard.shard(), homePosition)
                                            : Optional.empty(),
                                    Testimony.readReferenceVersion(home));
                        })
                .values()
                .iterator()
                .next()
                .value();
        if (answer != null) {
            answer.homeLoss().ifPresent(reason -> {
                throw RestoreCheck.createRefusal(
                        shard, "this instance's catalog is not used, because " + reason + ". " + Trust.REMEDIES);
            });
        }
        // The shard may have been down when the others were upgraded, or be a backup from before that.
        if (Identity.FORMAT.isOutdatedOn(shard)) {
            try (Session own =
                    connector.open(shard.shard(), cluster.shard(shard.shard()).url())) {
                Identity.FORMAT.install(own);
            }
        }
        recordedPositions.requirePosition(shard);
        if (answer != null) {
            new ReferenceRecovery(connector).restoreMissedWrites(shard, answer.referenceVersion());
        }
        return answer != null;
    }
}
