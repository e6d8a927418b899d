package dev.ringshard.spring;

import dev.ringshard.jdbc.Threads;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * A health check's question to servers that may be silent. A load balancer takes a slow answer for a failure, and every
 * instance would be slow alike. So the question runs on its own thread, one at a time, and is waited for only briefly.
 */
final class Inquiry<T> {

    /** Two of them fit in the one second that probes commonly get. */
    static final Duration PATIENCE = Duration.ofMillis(300);

    private final Supplier<T> question;
    private CompletableFuture<?> running = CompletableFuture.completedFuture(true);
    private CompletableFuture<Optional<T>> inTime = CompletableFuture.completedFuture(Optional.empty());

    Inquiry(Supplier<T> question) {
        this.question = question;
    }

    /** Returns nothing if the answer is late, or an earlier one is still overdue. */
    Optional<T> ask() {
        return startUnlessRunning().join();
    }

    private synchronized CompletableFuture<Optional<T>> startUnlessRunning() {
        if (running.isDone()) {
            CompletableFuture<Optional<T>> answer =
                    CompletableFuture.supplyAsync(() -> Optional.of(question.get()), Threads.named("ringshard-health"));
            running = answer;
            inTime = answer.copy().completeOnTimeout(Optional.empty(), PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
        }
        return inTime;
    }
}
