package dev.ringshard.rebalancer.faults;

import dev.ringshard.catalog.Move;
import dev.ringshard.rebalancer.job.Rebalancer;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.rebalancer.move.MoveListener;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** A rebalancer process. After "stop MILESTONE n", the nth move to pass there says so, and waits for "go". */
final class RebalancerMain implements MoveListener {

    private static final Duration LEADER_LEASE = Duration.ofSeconds(1);

    private record Stop(Milestone milestone, AtomicInteger passes, CompletableFuture<Void> go) {}

    private final Parent parent = new Parent();
    private volatile Stop stop;

    public static void main(String[] arguments) {
        new RebalancerMain().run();
    }

    private void run() {
        Rebalancer rebalancer = new Rebalancer(parent.connector(), LEADER_LEASE, this);
        AtomicBoolean started = new AtomicBoolean();
        parent.obey(command -> {
            List<String> words = List.of(command.split(" ", -1));
            Stop earlier = stop;
            stop = words.getFirst().equals("stop")
                    ? new Stop(
                            Milestone.valueOf(words.get(1)),
                            new AtomicInteger(Integer.parseInt(words.get(2))),
                            new CompletableFuture<>())
                    : null;
            if (earlier != null) {
                earlier.go().complete(null);
            }
            if (stop != null) {
                parent.say("armed");
            }
            // Not before its first command, or it could take a job past the milestone.
            if (!started.getAndSet(true)) {
                rebalancer.start();
            }
        });
    }

    @Override
    public void reached(Move move, Milestone milestone) {
        Stop wanted = stop;
        if (wanted != null && wanted.milestone() == milestone && wanted.passes().decrementAndGet() == 0) {
            parent.say("reached " + move.id());
            wanted.go().join();
        }
    }
}
