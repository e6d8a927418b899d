package dev.ringshard.rebalancer.move;

import dev.ringshard.cluster.StandbyBarrier;
import java.util.Map;

/** A job's wait for a shard's standbys, which it shows in {@code waitingFor}. */
public record StandbyWait(StandbyBarrier barrier, Progress progress) {

    /** Runs {@code onPoll} a few times a second during a long wait. */
    public void await(String shard, Runnable onPoll) {
        Object waiter = Map.entry(StandbyWait.class, shard);
        try {
            barrier.await(shard, wait -> {
                progress.waiting(waiter, wait);
                onPoll.run();
            });
        } finally {
            progress.waiting(waiter, null);
        }
    }
}
