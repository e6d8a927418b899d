package dev.ringshard.fanout;

import dev.ringshard.clause.QueryClauses;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Queries joined by UNION, INTERSECT or EXCEPT, or a single one in brackets. */
final class SetOperation extends Query {
    final List<Query> arms;
    private final boolean armsSpread;

    SetOperation(Facts facts, QueryClauses clauses, List<Query> arms) {
        super(facts, clauses);
        this.arms = arms;
        this.open = arms.stream().anyMatch(arm -> arm.open);
        this.armsSpread = arms.stream().allMatch(Query::spreads)
                && clauses.operators().stream().allMatch(operator -> operator.has("union") && operator.has("all"));
        arms.getFirst().outputs.forEach(output -> outputs.add(new Output(output.name(), null, null)));
    }

    boolean ignoresDuplicates() {
        return arms.size() > 1 && clauses.operators().stream().noneMatch(operator -> operator.has("all"));
    }

    @Override
    boolean bodySpreads() {
        return armsSpread && kept.isEmpty() && clauses.locking().isEmpty();
    }

    @Override
    @Nullable
    Attribute carrier(int position) {
        Attribute first = open ? null : arms.getFirst().carrier(position);
        return first != null
                        && arms.stream()
                                .map(arm -> arm.carrier(position))
                                .allMatch(other -> other != null && first.sharesDomainWith(other))
                ? first
                : null;
    }

    @Override
    boolean keepsTogether(int position) {
        return carrier(position) != null && arms.stream().allMatch(arm -> arm.keepsTogether(position));
    }

    @Override
    boolean hasUntypedOutput() {
        return arms.size() == 1 && arms.getFirst().hasUntypedOutput();
    }
}
