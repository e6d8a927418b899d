package dev.ringshard.rebalancer.placement;

import dev.ringshard.ring.BalancedPlacement;
import dev.ringshard.ring.Placement;
import dev.ringshard.ring.Ring;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A placement with its settings, as the catalog remembers it.
 *
 * @param memory what the placement must know of its earlier runs
 */
public record Choice(Algorithm algorithm, int vnodes, double epsilon, Measure by, List<String> memory) {

    public static final Choice DEFAULT = new Choice(Algorithm.BALANCED, 256, 0.05, Measure.BYTES, List.of());

    /** The next ring, and the choice to remember once it is reached. */
    public record Outcome(Ring ring, Choice choice) {}

    /** Returns this choice with what the request changes. Another placement starts from its defaults. */
    public Choice changedBy(Request request) {
        Algorithm chosen = Objects.requireNonNullElse(request.algorithm(), algorithm);
        Choice base = chosen == algorithm ? this : DEFAULT;
        return new Choice(
                chosen,
                Objects.requireNonNullElse(request.vnodes(), base.vnodes),
                Objects.requireNonNullElse(request.epsilon(), base.epsilon),
                Objects.requireNonNullElse(request.by(), base.by),
                base.memory);
    }

    /** Runs the placement. {@code slots} and {@code load} are used only by the placements that need them. */
    public Outcome place(
            Ring current, Map<String, Double> weights, Pinned pinned, @Nullable String slots, Supplier<Load> load) {
        Placement placement = switch (algorithm) {
            case BALANCED -> new BalancedPlacement();
            case HASHED -> new HashedPlacement(vnodes);
            case RENDEZVOUS -> new RendezvousPlacement();
            case JUMP -> new JumpPlacement(memory);
            case MAGLEV -> new MaglevPlacement();
            case ANCHOR -> new AnchorPlacement(memory);
            case MULTI_PROBE -> new MultiProbePlacement();
            case SLOTS -> new SlotsPlacement(Objects.requireNonNullElse(slots, ""));
            case BOUNDED_LOAD -> new BoundedLoadPlacement(epsilon, load.get(), pinned.tokens());
        };
        // Only bounded-load reckons with single keys.
        Ring from = algorithm == Algorithm.BOUNDED_LOAD ? current : pinned.smooth(current);
        return new Outcome(
                pinned.keep(current, placement.place(from, weights)),
                new Choice(algorithm, vnodes, epsilon, by, placement.memory(from, weights)));
    }
}
