package dev.ringshard.fanout;

import static java.util.Objects.requireNonNull;

import dev.ringshard.clause.Phrase;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Splits a block whose groups span shards: each shard aggregates its own rows, and one server combines the results. */
final class GroupedSplit {
    /** Applied to their own results, these give the result for all the rows. */
    private static final Set<String> REPEATABLE =
            Set.of("min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or");

    private static final Set<String> ADDING = Set.of("count", "sum", "avg");
    private static final Set<String> BEFORE_VALUE = Set.of(";", "(", ",", "by");
    private static final Set<String> AFTER_VALUE = Set.of(";", ")", ",", "asc", "desc");

    private final QueryWriter queries;
    private final Block block;
    private final Shipment shipment;

    /** The places of what the shards group by: the block's own groups, and the arguments of DISTINCT aggregates. */
    private final Set<Integer> shardGroups = new LinkedHashSet<>();

    private @Nullable Gather gather;

    GroupedSplit(QueryWriter queries, Block block) {
        this.queries = queries;
        this.block = block;
        this.shipment = new Shipment(queries, block);
    }

    /** Returns null unless the block has groups or aggregates, and all can be computed in parts. */
    @Nullable
    Template write() {
        if (!block.isAggregated() || !block.plainGroups) {
            return null;
        }
        Map<Integer, Expr> computed = new LinkedHashMap<>();
        for (Query.Pick pick : block.groups) {
            Attribute column = block.attributeOf(pick);
            Expr expr = block.exprOf(pick);
            if (column != null) {
                shardGroups.add(shipment.send(column));
            } else if (expr == null || expr.has(Tables.Trait.RETURNS_SET) || expr.has(Tables.Trait.VOLATILE)) {
                return null;
            } else {
                int place = send(expr);
                shardGroups.add(place);
                computed.put(place, expr);
            }
        }
        block.dependents().forEach(column -> shardGroups.add(shipment.send(column)));
        List<Template> groups = shardGroups.stream().map(shipment::received).toList();
        Set<Attribute> grouped = block.lateExpressions().stream()
                .flatMap(expr -> expr.references().stream())
                .map(Expr.Reference::attribute)
                .filter(shipment::has)
                .collect(Collectors.toSet());
        if (!block.outputs.stream()
                .allMatch(output -> output.expr() != null || shipment.has(requireNonNull(output.attribute())))) {
            return null;
        }

        for (Expr expr : block.lateExpressions()) {
            List<Phrase> replaced = new ArrayList<>(expr.aggregates());
            if (!expr.aggregates().stream().allMatch(call -> split(expr.part(call)))) {
                return null;
            }
            computed.forEach((place, group) -> occurrences(group, expr).forEach(phrase -> {
                shipment.rest.swap(phrase, () -> shipment.received(place));
                replaced.add(phrase);
            }));
            for (Expr.Reference reference : expr.references()) {
                if (shipment.isOwn(reference)
                        && replaced.stream().noneMatch(phrase -> phrase.contains(reference.phrase()))) {
                    if (grouped.contains(reference.attribute())) {
                        shipment.redirect(reference);
                    } else if (reference.attribute().sql != null
                            || reference.phrase().size() > 1) {
                        return null;
                    }
                }
            }
        }
        if (shipment.size() == 0) {
            return null;
        }
        gather = shipment.gather(shardGroups);
        return shipment.finish(gather, groups);
    }

    /** Returns where a group's expression stands in another as a whole, with no operator that could claim a part of it. */
    private static List<Phrase> occurrences(Expr group, Expr within) {
        Phrase bare = group.phrase().bare();
        List<Object> meaning = group.meaning();
        boolean isCall = bare.word(0).isName()
                && bare.word(1).is("(")
                && bare.next(1) == bare.size()
                && !bare.word(0).is("not");
        Phrase phrase = within.phrase();
        List<Phrase> found = new ArrayList<>();
        for (int start = 0; start < phrase.size(); start++) {
            for (int end = phrase.next(start);
                    end <= phrase.size() && end - start <= 5 * bare.size();
                    end = phrase.next(end)) {
                boolean alone = isCall
                        ? !phrase.word(start - 1).is(".")
                                && !phrase.word(start - 1).is("::")
                                && !phrase.word(start).is("(")
                        : phrase.word(start - 1).isAnyOf(BEFORE_VALUE)
                                && phrase.word(end).isAnyOf(AFTER_VALUE);
                Phrase candidate = phrase.sub(start, end);
                if (alone
                        && !(candidate.isBracket()
                                && candidate.size() < phrase.size()
                                && candidate.bare().size() < candidate.size())
                        && within.subqueries().stream()
                                .noneMatch(subquery -> subquery.phrase().contains(candidate))
                        && within.part(candidate).meaning().equals(meaning)) {
                    found.add(candidate);
                }
            }
        }
        return found;
    }

    /** Returns whether an aggregate can be computed in parts, and if so arranges for that. */
    private boolean split(Expr call) {
        Phrase phrase = call.phrase();
        String function = phrase.word(0).text();
        int end = phrase.next(1);
        if (!phrase.word(1).is("(")
                || phrase.word(end).is("within")
                || call.has(Tables.Trait.VOLATILE)
                || !(REPEATABLE.contains(function)
                        || (ADDING.contains(function)
                                && call.calls().stream()
                                        .noneMatch(each -> each.phrase().word(0).equals(phrase.word(0))
                                                && each.traits().contains(Tables.Trait.REDEFINED))))) {
            return false;
        }
        Phrase inside = phrase.inside(1);
        boolean distinct = inside.word(0).is("distinct");
        Expr argument = call.part(inside.from(distinct || inside.word(0).is("all") ? 1 : 0));
        Expr filter = call.part(end < phrase.size() ? phrase.inside(end + 1).from(1) : phrase.sub(0, 0));
        if (argument.phrase().has("order") || argument.phrase().commas().size() != 1) {
            return false;
        }

        Supplier<Template> combined;
        if (REPEATABLE.contains(function)) {
            int part = send(call);
            combined = () -> Template.of(function, "(", shipment.received(part), ")");
        } else if (distinct && !countsOnlyKeys()) {
            combined = overDistinctValues(function, argument, filter);
        } else if (function.equals("avg")) {
            // Times 1 makes a real a double, in which avg adds too.
            int sum = partial("sum", argument, " * 1", filter);
            int count = partial("count", argument, "", filter);
            combined = () -> Template.of("(sum(", shipment.received(sum), ") / sum(", shipment.received(count), "))");
        } else {
            int part = send(call);
            combined = () -> Template.of(
                    "CAST(coalesce(sum(",
                    shipment.received(part),
                    "), ",
                    function.equals("count") ? "0" : "NULL",
                    ") AS ",
                    requireNonNull(gather).typeOf(part),
                    ")");
        }
        shipment.rest.swap(phrase, combined);
        return true;
    }

    /** No key is on two shards, so their counts of distinct keys add up, unless another aggregate makes them group more finely. */
    private boolean countsOnlyKeys() {
        return block.lateExpressions().stream()
                .allMatch(expr -> expr.aggregates().stream()
                        .filter(call -> call.word(2).is("distinct"))
                        .allMatch(call -> {
                            Attribute column = expr.part(call.inside(1).from(1)).attribute();
                            return call.word(0).is("count") && column != null && column.keepsTogether(block.resident);
                        }));
    }

    /** The shards group by the argument too, so each sends a value once. */
    private Supplier<Template> overDistinctValues(String function, Expr argument, Expr filter) {
        int value = send(argument);
        shardGroups.add(value);
        int passes = filter.isEmpty() ? value : send(filter);
        shardGroups.add(passes);
        return () -> Template.of(
                function,
                "(DISTINCT ",
                shipment.received(value),
                ")",
                filter.isEmpty() ? "" : Template.of(" FILTER (WHERE ", shipment.received(passes), ")"));
    }

    private int partial(String function, Expr argument, String suffix, Expr filter) {
        return shipment.send(
                List.of(function, argument.meaning(), filter.meaning()),
                null,
                () -> Template.of(
                        function,
                        "((",
                        queries.expr(argument, shipment.shards),
                        ")",
                        suffix,
                        ")",
                        filter.isEmpty()
                                ? ""
                                : Template.of(" FILTER (WHERE ", queries.expr(filter, shipment.shards), ")")));
    }

    private int send(Expr expr) {
        return shipment.send(expr.meaning(), null, () -> queries.expr(expr, shipment.shards));
    }
}
