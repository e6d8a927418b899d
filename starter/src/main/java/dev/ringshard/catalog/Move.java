package dev.ringshard.catalog;

import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Transfer;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A transfer that a job carries out.
 *
 * @param plannedOn a ring version in which the source owns the ranges
 * @param pauseMillis how long its keys had to wait, once it has been handed over
 * @param error why it is being undone, or was
 */
public record Move(
        UUID id,
        Transfer transfer,
        long plannedOn,
        State state,
        @Nullable Double pauseMillis,
        @Nullable String error) {

    public enum State {
        /** Neither shard has heard of it. */
        PLANNED,
        COPYING,
        CATCHING_UP,
        VERIFYING,
        HANDING_OVER,
        /** The ring that gives the ranges to the target is published. */
        CLEANING_UP,
        DONE,
        CANCELLED,
        FAILED;

        /** Returns whether only the source can say who owns the ranges. */
        public boolean isUnderWay() {
            return this == COPYING || this == CATCHING_UP || this == VERIFYING || this == HANDING_OVER;
        }
    }

    public String source() {
        return transfer.source();
    }

    public String target() {
        return transfer.target();
    }

    public Ranges ranges() {
        return transfer.ranges();
    }

    @Override
    public String toString() {
        return "the move from " + source() + " to " + target();
    }
}
