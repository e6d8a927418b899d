package dev.ringshard.cluster;

import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Lanes;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Where a deployment runs the application's migrations. If no shard is behind, they only validate, and that is done once
 * for all the shards that have one history.
 *
 * @param afterHome the other shards to run them on, in order
 */
record Rollout(boolean changesSchema, List<Shard> afterHome) {
    /** {@code shards} has home first. */
    static Rollout plan(Migrations migrations, Sessions sessions, List<Shard> shards) {
        List<Shard> others = shards.subList(1, shards.size());
        if (isBehind(migrations, shards.getFirst())) {
            return new Rollout(true, others);
        }
        List<Optional<String>> histories = Lanes.map(sessions.of(shards), migrations::history);
        Set<String> seen = new HashSet<>();
        List<Shard> unlike = new ArrayList<>();
        for (int i = 0; i < shards.size(); i++) {
            if (histories.get(i).map(seen::add).orElse(true) && i > 0) {
                unlike.add(shards.get(i));
            }
        }
        boolean behind = unlike.stream().anyMatch(shard -> isBehind(migrations, shard));
        return new Rollout(behind, behind ? others : unlike);
    }

    private static boolean isBehind(Migrations migrations, Shard shard) {
        return migrations.standing(shard.name(), shard.url()) == Migrations.Standing.BEHIND;
    }
}
