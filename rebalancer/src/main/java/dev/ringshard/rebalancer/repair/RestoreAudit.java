package dev.ringshard.rebalancer.repair;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Probe;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.DuplicateCheck;
import dev.ringshard.ownership.Position;
import dev.ringshard.ownership.PositionStore;
import dev.ringshard.ownership.RestoreCheck;
import dev.ringshard.rebalancer.repair.Finding.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The part of the audit that finds shards which are copies, or are older than the other shards know them. */
final class RestoreAudit {
    private RestoreAudit() {}

    static List<Finding> findCopiesAndRestores(Connector connector, Session home, ClusterState cluster) {
        List<Finding> findings = new ArrayList<>();
        try {
            DuplicateCheck.requireOriginals(connector, home);
        } catch (SetupException e) {
            findings.add(new Finding(Kind.RESTORE, Connector.HOME, null, e.problem(), e.action()));
        }
        List<Shard> shards = cluster.readyShards();
        List<Map<String, Position>> records = Probe.each(
                        connector, cluster.id(), shards, shard -> new PositionStore(shard).readPeerPositions())
                .values()
                .stream()
                .flatMap(result -> Stream.ofNullable(result.value()))
                .toList();
        Probe.each(connector, cluster.id(), shards.subList(1, shards.size()), shard -> findLoss(shard, records))
                .values()
                .forEach(result -> Optional.ofNullable(result.value())
                        .flatMap(loss -> loss)
                        .ifPresent(findings::add));
        return findings;
    }

    private static Optional<Finding> findLoss(Session shard, List<Map<String, Position>> records) {
        return new PositionStore(shard)
                .findLost(RestoreCheck.selectPositions(shard.shard(), records))
                .map(lost -> new Finding(
                        Kind.RESTORE,
                        shard.shard(),
                        null,
                        "Shard " + shard.shard() + " " + RestoreCheck.describeLoss(lost) + ".",
                        RestoreCheck.describeRemedy(shard, lost)));
    }
}
