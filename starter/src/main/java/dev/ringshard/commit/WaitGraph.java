package dev.ringshard.commit;

import dev.ringshard.commit.Wait.Node;
import dev.ringshard.commit.Wait.Tagged;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Finds the deadlocks among waits that all held at one moment. Every router that sees them picks the same victims. */
final class WaitGraph {

    private final Map<Node, List<Wait>> waits;

    /** The tagged transactions that are known to be in no cycle with each other. */
    private final Set<Node> spared = new HashSet<>();

    private WaitGraph(Collection<Wait> waits) {
        this.waits = waits.stream().collect(Collectors.groupingBy(Wait::waiter));
    }

    /** Returns each victim with the waits of its cycle, its own first. No victim's cycle holds another victim. */
    static Map<Tagged, List<Wait>> victims(Collection<Wait> waits) {
        WaitGraph graph = new WaitGraph(waits);
        Map<Tagged, List<Wait>> victims = new HashMap<>();
        graph.waits.keySet().stream()
                .filter(Tagged.class::isInstance)
                .map(Tagged.class::cast)
                .sorted(Comparator.comparingInt(Tagged::tag))
                .forEachOrdered(candidate -> {
                    List<Wait> cycle = new ArrayList<>();
                    if (graph.waitsOf(candidate).stream()
                            .anyMatch(wait -> graph.leadsTo(candidate, wait, new HashSet<>(), cycle))) {
                        victims.put(candidate, cycle);
                    } else {
                        graph.spared.add(candidate);
                    }
                });
        return victims;
    }

    private boolean leadsTo(Node goal, Wait wait, Set<Wait> seen, List<Wait> path) {
        if (!seen.add(wait)) {
            return false;
        }
        Node holder = wait.holder();
        // Ending one that is only ahead in a row's queue would free nothing, so the wait passes on to its holder.
        boolean leads = (!wait.queued() && holder.equals(goal))
                || ((wait.queued() || !(holder instanceof Tagged) || spared.contains(holder))
                        && waitsOf(holder).stream()
                                .filter(next -> !wait.queued() || next.shard().equals(wait.shard()))
                                .anyMatch(next -> leadsTo(goal, next, seen, path)));
        if (leads) {
            path.add(0, wait);
        }
        return leads;
    }

    private List<Wait> waitsOf(Node node) {
        return waits.getOrDefault(node, List.of());
    }
}
