package dev.ringshard.ownership;

import dev.ringshard.catalog.Trust;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Checks every shard against the positions that the others have recorded, and then advances and records them. */
public final class PositionTracker {

    /** Runs a function on several shards other than home. */
    public interface ShardExecutor {
        /** Returns the results by shard name. It may leave out the shards that fail or do not answer. */
        <T> Map<String, T> execute(Collection<String> shards, Function<Session, T> function);
    }

    /** The outcome of {@link #verify}. A shard that did not answer is in neither collection. */
    public record Verification(List<String> current, Map<String, ShardException> refused) {}

    private final Set<String> upgradedShards = ConcurrentHashMap.newKeySet();

    /**
     * Puts the catalog in doubt and throws if home is older than a shard knows it. Otherwise it upgrades the format of
     * the shards that it refuses, so that they have {@code accept_data_loss}, and writes nothing else.
     *
     * @param records the peer positions of each shard other than home, read before this call
     */
    public static Verification verify(
            Session home, Map<String, Map<String, Position>> records, ShardExecutor executor) {
        PositionStore homePositions = new PositionStore(home);
        if (homePositions
                .findLost(RestoreCheck.selectPositions(Connector.HOME, records.values()))
                .isPresent()) {
            records.forEach((shard, positions) -> RestoreCheck.findHomeLoss(home, shard, positions.get(Connector.HOME))
                    .ifPresent(reason -> {
                        throw new Trust(home).withdraw(reason);
                    }));
        }
        List<Map<String, Position>> allRecords = new ArrayList<>(records.values());
        if (!records.isEmpty()) {
            allRecords.add(homePositions.readPeerPositions());
        }
        Verification verification = new Verification(new ArrayList<>(), new HashMap<>());
        executor.execute(records.keySet(), shard -> {
                    Optional<ShardException> refusal =
                            RestoreCheck.findShardLoss(shard, RestoreCheck.selectPositions(shard.shard(), allRecords));
                    refusal.ifPresent(_ -> Identity.FORMAT.install(shard));
                    return refusal;
                })
                .forEach((shard, refusal) -> refusal.ifPresentOrElse(
                        error -> verification.refused().put(shard, error),
                        () -> verification.current().add(shard)));
        return verification;
    }

    /** Upgrades the format of home and of {@code verifiedShards}, advances their positions, and records them. */
    public void advance(Session home, List<String> verifiedShards, ShardExecutor executor) {
        if (verifiedShards.isEmpty()) {
            return;
        }
        Map<String, Position> positions = new HashMap<>(executor.execute(verifiedShards, this::upgradeAndAdvance));
        List<String> shards = positions.keySet().stream().sorted().toList();
        Position homePosition = upgradeAndAdvance(home);
        new PositionStore(home).record(positions);
        // A record on the next shard by name exposes a shard that is restored together with home. Recording every
        // position everywhere would write a quadratic number of rows.
        executor.execute(shards, shard -> {
            String previous = shards.get(Math.floorMod(shards.indexOf(shard.shard()) - 1, shards.size()));
            Map<String, Position> selected = new HashMap<>(Map.of(Connector.HOME, homePosition));
            positions.entrySet().stream()
                    .filter(entry -> entry.getKey().equals(previous) && !previous.equals(shard.shard()))
                    .forEach(entry -> selected.put(previous, entry.getValue()));
            new PositionStore(shard).record(selected);
            return true;
        });
    }

    /** Checks the format again after any failure, since the database may have been replaced. */
    private Position upgradeAndAdvance(Session shard) {
        if (!upgradedShards.remove(shard.shard())) {
            Identity.FORMAT.install(shard);
        }
        Position position = new PositionStore(shard).advance();
        upgradedShards.add(shard.shard());
        return position;
    }
}
