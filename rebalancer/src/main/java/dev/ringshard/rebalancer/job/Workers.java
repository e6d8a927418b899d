package dev.ringshard.rebalancer.job;

import dev.ringshard.jdbc.Lanes;
import dev.ringshard.rebalancer.move.Pace;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * Spreads a step of a job over its moves or shards. Every item is left to finish, so that one shard's trouble does not
 * waste the others' work, and then any failure is thrown.
 */
record Workers(Pace pace) {

    private static final int AT_ONCE = 4;

    /** Under a throttle the items take turns, since moves that share a target would load it at the same moments. */
    <T> void each(List<T> items, Consumer<T> work) {
        inLanes(pace.isThrottled() ? 1 : AT_ONCE, items, work);
    }

    /**
     * The shards share a throttle. Each then writes its WAL slowly enough to reuse its old files, where one at the full
     * rate would hold up its commits to make new ones.
     */
    void onShards(List<String> shards, Consumer<String> work) {
        inLanes(AT_ONCE, shards, work);
    }

    private <T> void inLanes(int lanes, List<T> items, Consumer<T> work) {
        AtomicInteger unfinished = new AtomicInteger(items.size());
        pace.shareAmong(Math.min(lanes, items.size()));
        Lanes.map("ringshard-move", lanes, items, item -> {
            try {
                work.accept(item);
                return true;
            } finally {
                pace.shareAmong(Math.min(lanes, unfinished.decrementAndGet()));
            }
        });
    }
}
