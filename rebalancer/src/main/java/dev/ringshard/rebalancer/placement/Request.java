package dev.ringshard.rebalancer.placement;

import dev.ringshard.SetupException;
import org.jspecify.annotations.Nullable;

/** What an operator says about the placement. Whatever is null stays as the cluster remembers it. */
public record Request(
        @Nullable Algorithm algorithm,
        @Nullable Integer vnodes,
        @Nullable Double epsilon,
        @Nullable Measure by,
        @Nullable String slots) {

    public static final Request NONE = new Request(null, null, null, null, null);

    private static final double MIN_EPSILON = 0.001;
    private static final double MAX_EPSILON = 100;

    public Request {
        if (vnodes != null && (vnodes < 1 || vnodes > HashedPlacement.MAX_ON_A_SHARD)) {
            throw new SetupException("vnodes is " + vnodes + ".", "Give 1 to " + HashedPlacement.MAX_ON_A_SHARD + ".");
        }
        if (epsilon != null && !(epsilon >= MIN_EPSILON && epsilon <= MAX_EPSILON)) {
            throw new SetupException("epsilon is " + epsilon + ".", "Give 0.001 to 100, such as 0.05.");
        }
    }

    public static Request of(Algorithm algorithm) {
        return new Request(algorithm, null, null, null, null);
    }

    /** Refuses a setting that the placement would ignore. */
    public void requireAllApplyTo(Algorithm chosen) {
        require("vnodes", vnodes, Algorithm.HASHED, chosen);
        require("epsilon", epsilon, Algorithm.BOUNDED_LOAD, chosen);
        require("by", by, Algorithm.BOUNDED_LOAD, chosen);
        require("slots", slots, Algorithm.SLOTS, chosen);
    }

    private static void require(String field, @Nullable Object value, Algorithm owner, Algorithm chosen) {
        if (value != null && chosen != owner) {
            throw new SetupException(
                    "%s is a setting of placement %s, and the placement is %s.".formatted(field, owner, chosen),
                    "Leave it out, or name that placement.");
        }
    }
}
