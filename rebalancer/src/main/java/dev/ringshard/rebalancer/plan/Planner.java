package dev.ringshard.rebalancer.plan;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.placement.Choice;
import dev.ringshard.rebalancer.placement.Load;
import dev.ringshard.rebalancer.placement.Measure;
import dev.ringshard.rebalancer.placement.Pinned;
import dev.ringshard.rebalancer.placement.Request;
import dev.ringshard.ring.BalancedPlacement;
import dev.ringshard.ring.Range;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Transfer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.util.function.SingletonSupplier;

/** Works out the transfers that a request means, on one state of the cluster. It measures each load at most once. */
public final class Planner {

    /** {@code choice} is what the cluster remembers once the transfers are done. */
    public record Plan(Choice choice, List<Transfer> transfers) {}

    private final ClusterState cluster;
    private final Choice remembered;
    private final Pinned pinned;
    private final Supplier<Load> bytes;
    private final Supplier<Load> traffic;

    /** Only with {@code namesKeys} does a refusal quote a key. */
    public Planner(Connector connector, Session home, ClusterState cluster, boolean namesKeys) {
        this.cluster = cluster;
        remembered = new Choices(home).remembered();
        pinned = new Pinned(new Pins(home)
                .all().stream()
                        .filter(pin -> pin.isInForceOn(cluster.ring()))
                        .map(Pins.Pin::token)
                        .collect(Collectors.toSet()));
        Scales scales = new Scales(cluster, pinned, namesKeys);
        bytes = SingletonSupplier.of(() -> scales.bytes(connector));
        traffic = SingletonSupplier.of(() -> scales.traffic(home));
    }

    /** Returns what the default placement would move if no key were pinned. */
    public static List<Transfer> transfers(ClusterState cluster) {
        return cluster.ring().transfersTo(new BalancedPlacement().place(cluster.ring(), cluster.wantedWeights()));
    }

    public ClusterState cluster() {
        return cluster;
    }

    public Plan rebalance(Request request) {
        Choice choice = remembered.changedBy(request);
        request.requireAllApplyTo(choice.algorithm());
        Choice.Outcome outcome = place(choice, request.slots(), weights());
        return new Plan(outcome.choice(), cluster.ring().transfersTo(outcome.ring()));
    }

    /** Plans to move one token and nothing else, whatever changes to the shards await a rebalance. */
    public Plan move(int token, String target) {
        Shard shard = cluster.shards().get(target);
        if (shard == null || shard.leaving()) {
            throw new SetupException(
                    shard == null ? "No shard has that name." : "Shard " + target + " is leaving.",
                    "Name a shard that stays in the cluster.");
        }
        String source = cluster.ring().ownerOf(token);
        return new Plan(
                remembered,
                source.equals(target)
                        ? List.of()
                        : List.of(new Transfer(source, target, new Ranges(List.of(new Range(token, token))))));
    }

    Choice remembered() {
        return remembered;
    }

    /** Returns the shards that own more than single keys. */
    Set<String> sharing() {
        return pinned.smooth(cluster.ring()).rangesByShard().keySet();
    }

    Choice.Outcome place(Choice choice, @Nullable String slots, Map<String, Double> weights) {
        return choice.place(cluster.ring(), weights, pinned, slots, () -> load(choice.by()));
    }

    Load load(Measure by) {
        return (by == Measure.BYTES ? bytes : traffic).get();
    }

    /** Returns the wanted weights, or refuses those that no placement could reach. */
    Map<String, Double> weights() {
        Map<String, Double> weights = cluster.wantedWeights();
        if (weights.values().stream().allMatch(weight -> weight == 0)) {
            throw new SetupException(
                    "Every shard has weight 0 or is leaving, so the rows have nowhere to go.",
                    "Give a shard a weight above 0.");
        }
        for (int token : pinned.tokens()) {
            Shard shard = cluster.shard(cluster.ring().ownerOf(token));
            if (shard.leaving()) {
                throw new SetupException(
                        "Shard " + shard.name() + " is leaving, and keys are pinned to it.",
                        "Move or release them through /actuator/keys first.");
            }
        }
        return weights;
    }
}
