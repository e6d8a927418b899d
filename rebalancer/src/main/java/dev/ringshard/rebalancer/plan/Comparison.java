package dev.ringshard.rebalancer.plan;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.ringshard.SetupException;
import dev.ringshard.rebalancer.placement.Algorithm;
import dev.ringshard.rebalancer.placement.Choice;
import dev.ringshard.rebalancer.placement.Load;
import dev.ringshard.rebalancer.placement.Measure;
import dev.ringshard.rebalancer.placement.Request;
import dev.ringshard.rebalancer.placement.Score;
import dev.ringshard.ring.Ring;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What each placement would make of the cluster as it is now.
 *
 * @param current the placement that the cluster remembers
 * @param by the measure of {@code loadMoved} and {@code fullestByLoad}
 */
public record Comparison(String current, String by, List<Row> placements) {

    public static final String BASELINE = "hash-mod-n";

    /**
     * One placement's figures, or the {@code problem} for which it refuses.
     *
     * @param moved the share of the ring that changes shards
     * @param fullest the largest ratio of a shard's part of the ring to its weighted share
     * @param moves the pairs of source and target, each of which scans its source
     */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Row(
            String placement,
            @Nullable Double moved,
            @Nullable Double fullest,
            @Nullable Integer ranges,
            @Nullable Integer moves,
            @Nullable Double loadMoved,
            @Nullable Double fullestByLoad,
            @Nullable String problem) {}

    /** Each of the request's settings goes to the placement that has it. */
    public static Comparison of(Planner planner, Request request) {
        Map<String, Double> weights = planner.weights();
        Ring current = planner.cluster().ring();
        Measure by = choice(planner, request, Algorithm.BOUNDED_LOAD).by();
        Load load = planner.load(by);
        Score modulo = Score.ofModulo(planner.sharing(), weights);
        List<Row> rows = new ArrayList<>();
        rows.add(new Row(BASELINE, modulo.moved(), modulo.fullest(), null, null, null, null, null));
        for (Algorithm algorithm : Algorithm.values()) {
            try {
                Ring next = planner.place(choice(planner, request, algorithm), request.slots(), weights)
                        .ring();
                Score byTokens = Score.byTokens(current, next, weights);
                Score byLoad = Score.byLoad(current, next, weights, load);
                rows.add(new Row(
                        algorithm.toString(),
                        byTokens.moved(),
                        byTokens.fullest(),
                        next.vnodes(),
                        current.transfersTo(next).size(),
                        byLoad.moved(),
                        byLoad.fullest(),
                        null));
            } catch (SetupException e) {
                rows.add(new Row(algorithm.toString(), null, null, null, null, null, null, e.getMessage()));
            }
        }
        return new Comparison(planner.remembered().algorithm().toString(), by.toString(), rows);
    }

    private static Choice choice(Planner planner, Request request, Algorithm algorithm) {
        return planner.remembered()
                .changedBy(new Request(algorithm, request.vnodes(), request.epsilon(), request.by(), null));
    }
}
