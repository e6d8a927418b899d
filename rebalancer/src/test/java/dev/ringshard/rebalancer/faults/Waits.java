package dev.ringshard.rebalancer.faults;

import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.concurrent.Callable;

/** Waits for a condition, for much longer than a busy machine needs. */
final class Waits {

    static final Duration LIMIT = Duration.ofSeconds(60);

    private Waits() {}

    static void until(String what, Callable<Boolean> condition) {
        await(what)
                .atMost(LIMIT)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(15))
                .pollInSameThread()
                .dontCatchUncaughtExceptions()
                .until(condition);
    }
}
