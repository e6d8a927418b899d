package dev.ringshard.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class PauseTest {

    @Test
    void waitingAgainAndAgainLeavesNothingAttachedToTheWork() {
        CompletableFuture<Void> work = new CompletableFuture<>();

        for (int i = 0; i < 20; i++) {
            assertThat(Pause.untilDone(work, Duration.ofMillis(2))).isFalse();
        }

        assertThat(work.getNumberOfDependents()).isZero();
    }

    @Test
    void workThatFailedHasEnded() {
        assertThat(Pause.untilDone(CompletableFuture.failedFuture(new IllegalStateException()), Duration.ofMinutes(1)))
                .isTrue();
    }
}
