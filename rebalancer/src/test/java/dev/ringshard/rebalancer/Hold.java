package dev.ringshard.rebalancer;

import dev.ringshard.catalog.Move;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.rebalancer.move.MoveListener;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Stops the first move that reaches a milestone, until it is released or the cluster closes. */
final class Hold implements AutoCloseable {

    private final CompletableFuture<Move> arrived = new CompletableFuture<>();
    private final CompletableFuture<Boolean> released = new CompletableFuture<>();

    Hold(TestCluster cluster, Milestone at) {
        MoveListener earlier = cluster.listener;
        cluster.listener = (move, milestone) -> {
            earlier.reached(move, milestone);
            if (milestone == at && arrived.complete(move)) {
                released.join();
            }
        };
        cluster.closing(this);
    }

    Move arrival() {
        return arrived.orTimeout(30, TimeUnit.SECONDS).join();
    }

    void release() {
        released.complete(true);
    }

    @Override
    public void close() {
        release();
    }
}
