package dev.ringshard.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 20, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ParallelTest {

    @Test
    void allItemsRunAtOnceAndKeepTheirOrderThoughTheCallerIsInterrupted() throws SQLException {
        Phaser together = new Phaser(4);
        Thread.currentThread().interrupt();

        List<Integer> doubled = Parallel.map(
                List.of(1, 2, 3, 4),
                item -> {
                    together.arriveAndAwaitAdvance();
                    return item * 2;
                },
                () -> {});

        assertThat(Thread.interrupted()).isTrue();
        assertThat(doubled).containsExactly(2, 4, 6, 8);
    }

    @Test
    void theFirstFailureCutsTheOthersShortAndSuppressesTheirs() {
        CompletableFuture<Boolean> cancelled = new CompletableFuture<>();
        SqlFunction<String, String> work = item -> {
            if (!item.equals("first")) {
                cancelled.join();
            }
            throw new SQLException(item);
        };

        assertThatThrownBy(() -> Parallel.map(List.of("later", "first", "later"), work, () -> cancelled.complete(true)))
                .hasMessage("first")
                .satisfies(e -> assertThat(e.getSuppressed()).hasSize(2));
    }
}
