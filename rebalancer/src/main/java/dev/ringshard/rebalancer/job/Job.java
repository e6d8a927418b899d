package dev.ringshard.rebalancer.job;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.ringshard.catalog.Move;
import dev.ringshard.ring.Range;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A rebalance, as the endpoint shows it.
 *
 * @param rowsCopied rows sent by the bulk copy, counted again if a crash made it repeat a table
 * @param waitingFor what holds the job up now, if anything
 * @param secondsLeft an estimate, while the job runs and makes headway
 */
@JsonInclude(JsonInclude.Include.ALWAYS)
public record Job(
        long id,
        State state,
        double percent,
        long rowsCopied,
        long bytesCopied,
        double longestPauseMillis,
        @Nullable String error,
        @Nullable String waitingFor,
        @Nullable Long secondsLeft,
        boolean paused,
        @Nullable Double maxMegabytesPerSecond,
        String placement,
        Instant startedAt,
        @Nullable Instant endedAt,
        List<MoveView> moves) {

    public enum State {
        RUNNING,
        PAUSED,
        CANCELLING,
        DONE,
        CANCELLED,
        FAILED
    }

    /** {@code ranges} are there only on request, since they may be thousands. */
    public record MoveView(
            String from,
            String to,
            double share,
            Move.State state,
            @Nullable Double pauseMillis,
            @Nullable String error,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            List<Range> ranges) {}

    public boolean hasEnded() {
        return endedAt != null;
    }
}
