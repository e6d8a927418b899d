package dev.ringshard.fanout;

import static java.util.Objects.requireNonNull;

import dev.ringshard.jdbc.Sql;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The values that the shards send for a block whose FROM and WHERE they do, and the rest of that block over those values. */
final class Shipment {

    /** Where the shards' SQL runs. */
    final Place shards;

    /** Where the rest runs. */
    final Place rest = Place.oneServer();

    private final QueryWriter queries;
    private final Block block;
    private final List<Template> sent = new ArrayList<>();
    private final List<String> names = new ArrayList<>();
    private final Map<Object, Integer> places = new HashMap<>();

    Shipment(QueryWriter queries, Block block) {
        this.queries = queries;
        this.block = block;
        this.shards = Place.shards().within(block.from, block.resident);
    }

    /** Has the shards send each row's columns. Returns null if they cannot be named. */
    static @Nullable Template ofRows(QueryWriter queries, Block block) {
        Shipment shipment = new Shipment(queries, block);
        List<Expr> expressions = new ArrayList<>(block.lateExpressions());
        block.groups.stream().map(Query.Pick::expr).filter(Objects::nonNull).forEach(expressions::add);
        for (Expr.Reference reference : expressions.stream()
                .flatMap(expr -> expr.references().stream())
                .filter(shipment::isOwn)
                .toList()) {
            if (reference.attribute().sql != null) {
                shipment.send(reference.attribute());
                shipment.redirect(reference);
            } else if (reference.phrase().size() > 1) {
                return null;
            }
        }
        block.outputs.stream()
                .filter(output -> output.expr() == null)
                .forEach(output -> shipment.send(requireNonNull(output.attribute())));
        List<Template> groups = new ArrayList<>(queries.picks(block.groups, shipment.rest));
        block.dependents().forEach(column -> groups.add(shipment.received(shipment.send(column))));
        return shipment.finish(shipment.gather(List.of()), groups);
    }

    boolean isOwn(Expr.Reference reference) {
        return reference.attribute().source.level == block.facts.level;
    }

    /** A column keeps its name if a bare name means it, so the words that only may be columns need no change. */
    int send(Attribute column) {
        List<Attribute> named = block.from.scope().candidates(column.name);
        boolean keepsName =
                named.stream().filter(each -> each.sql != null).toList().equals(List.of(column));
        return send(column, keepsName ? column.name : null, () -> Template.of(requireNonNull(column.sql)));
    }

    /** Returns the value's place. Values with one {@code meaning} are sent once. */
    int send(Object meaning, @Nullable String name, Supplier<Template> sql) {
        return places.computeIfAbsent(meaning, each -> {
            sent.add(sql.get());
            names.add(name != null ? name : "ringshard_" + sent.size());
            return sent.size() - 1;
        });
    }

    boolean has(Attribute column) {
        return places.containsKey(column);
    }

    int size() {
        return sent.size();
    }

    Template received(int place) {
        return Template.of(Aliases.ROWS, ".", Sql.name(names.get(place)));
    }

    /** Makes a reference that has a table's name lead to the column that was sent for it. */
    void redirect(Expr.Reference reference) {
        if (reference.phrase().size() > 1) {
            rest.swap(reference.phrase(), () -> received(send(reference.attribute())));
        }
    }

    /** {@code groups} are the places of the values that the shards group by. */
    Gather gather(Collection<Integer> groups) {
        if (sent.isEmpty()) {
            send("row", null, () -> Template.of("1"));
        }
        return queries.gathering.of(
                Gather.From.SHARDS,
                Template.of(
                        "SELECT ",
                        Template.join(", ", sent),
                        queries.from.write(block.from, shards, block.root),
                        Template.clause(
                                "GROUP BY",
                                groups.stream().map(place -> place + 1).toList())));
    }

    Template finish(Gather gather, List<Template> groups) {
        List<Template> items = block.outputs.stream()
                .map(output -> Template.of(
                        output.expr() != null
                                ? queries.expr(output.expr(), rest)
                                : received(send(requireNonNull(output.attribute()))),
                        " AS ",
                        Sql.name(output.name())))
                .toList();
        return Template.of(
                queries.select(
                        block, items, Template.of(" FROM (", gather.rows(names), ") ", Aliases.ROWS), groups, rest),
                queries.order(block, rest),
                queries.limits(block, rest));
    }
}
