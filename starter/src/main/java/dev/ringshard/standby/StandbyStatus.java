package dev.ringshard.standby;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.jdbc.Threads;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A standby, as an operator sees it.
 *
 * @param health UP, LAGGING past the limit, or DOWN
 * @param lagMillis the age of the newest state of the primary that it is known to have, or 0 if it keeps up
 * @param problem why it is down
 */
public record StandbyStatus(
        String url,
        String health,
        @Nullable Long lagMillis,
        @Nullable String problem) {

    private static final Duration KEEPS_UP = Duration.ofMillis(250);
    private static final int LIMIT_SECONDS = 5;

    /** Begins to ask each of a shard's standbys, and returns what waits for their answers. */
    public static Supplier<List<StandbyStatus>> ask(Connector connector, UUID cluster, Shard shard, Duration maxLag) {
        List<CompletableFuture<StandbyStatus>> asked = shard.standbys().stream()
                .map(url -> CompletableFuture.supplyAsync(
                                () -> of(connector, cluster, shard, url, maxLag), Threads.named("ringshard-probe"))
                        .completeOnTimeout(
                                down(url, "It or its primary gave no answer in " + LIMIT_SECONDS + " s."),
                                LIMIT_SECONDS,
                                TimeUnit.SECONDS))
                .toList();
        return () -> asked.stream().map(CompletableFuture::join).toList();
    }

    private static StandbyStatus of(Connector connector, UUID cluster, Shard shard, String url, Duration maxLag) {
        try (Pair pair = new Pair(connector, cluster, shard, ShardUrl.parse(url, "A standby's URL"))) {
            pair.requireStandby();
            Duration lag = pair.lagAfter(KEEPS_UP);
            return new StandbyStatus(url, lag.compareTo(maxLag) > 0 ? "LAGGING" : "UP", lag.toMillis(), null);
        } catch (ShardException | SetupException e) {
            return down(url, String.valueOf(e.getMessage()));
        }
    }

    private static StandbyStatus down(String url, String problem) {
        return new StandbyStatus(url, "DOWN", null, problem);
    }
}
