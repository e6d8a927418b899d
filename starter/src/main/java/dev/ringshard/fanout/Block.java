package dev.ringshard.fanout;

import dev.ringshard.clause.Phrase;
import dev.ringshard.clause.QueryClauses;
import dev.ringshard.clause.SelectItem;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One SELECT. */
final class Block extends Query {
    /** An item as it was written. {@code expr} is null for a star. */
    record Item(SelectItem written, @Nullable Expr expr, String name) {}

    final FromClause from;
    final List<Item> items = new ArrayList<>();
    final List<Pick> groups = new ArrayList<>();
    final List<Pick> distinctOn = new ArrayList<>();
    final Expr having;
    final Expr windows;
    boolean distinct;

    /** The words between GROUP BY and its list. */
    String groupMode = "";

    /** GROUP BY is a plain list, and each item's meaning is known. */
    boolean plainGroups = true;

    /** The source by whose rows the work is divided among the shards, if there is one. */
    @Nullable
    Source root;

    /** The root, and the sources that are joined to it on the key. */
    Set<Source> resident = Set.of();

    Block(Facts facts, QueryClauses clauses, FromClause from, Expr having, Expr windows) {
        super(facts, clauses);
        this.from = from;
        this.having = having;
        this.windows = windows;
    }

    /** Takes as root the source that leaves the fewest others to be gathered. */
    void chooseRoot() {
        boolean drawsOnce = from.sources().stream()
                .anyMatch(source -> source.call != null && source.call.has(Tables.Trait.VOLATILE));
        for (Source source : from.sources()) {
            if (source.spreads() && !source.nullable && !drawsOnce && !facts.callsHome && kept.isEmpty()) {
                Set<Source> tied = from.tiedTo(Set.of(source));
                if (tied.size() > resident.size()) {
                    root = source;
                    resident = tied;
                }
            }
        }
    }

    /** Returns whether the shards can do its FROM and WHERE, and one server the rest. */
    boolean canShip() {
        return root != null && !open && clauses.locking().isEmpty();
    }

    /** Returns the expressions that are evaluated after grouping. */
    List<Expr> lateExpressions() {
        return Stream.of(
                        items.stream().map(Item::expr),
                        distinctOn.stream().map(Pick::expr),
                        order.stream().map(sort -> sort.pick().expr()),
                        Stream.of(having, windows))
                .flatMap(Function.identity())
                .filter(Objects::nonNull)
                .toList();
    }

    boolean isAggregated() {
        return !groups.isEmpty()
                || !having.isEmpty()
                || lateExpressions().stream()
                        .anyMatch(expr -> !expr.aggregates().isEmpty());
    }

    boolean hasWindows() {
        return lateExpressions().stream().anyMatch(expr -> !expr.windows().isEmpty());
    }

    /** Returns whether its rows before DISTINCT are those that each shard gives, put together. */
    boolean rowsSpread() {
        return root != null
                && (!isAggregated() || (plainGroups && groups.stream().anyMatch(this::keepsTogether)))
                && lateExpressions().stream()
                        .allMatch(
                                expr -> expr.windows().stream().allMatch(window -> staysOnShard(expr.part(window), 0)));
    }

    @Override
    boolean bodySpreads() {
        return rowsSpread()
                && (!distinct
                        || (distinctOn.isEmpty()
                                ? IntStream.range(0, outputs.size()).anyMatch(this::keepsTogether)
                                : distinctOn.stream().anyMatch(this::keepsTogether)));
    }

    @Override
    @Nullable
    Attribute carrier(int position) {
        Attribute attribute = position < outputs.size() ? outputs.get(position).attribute() : null;
        return attribute != null && attribute.domain != null && resident.contains(attribute.source) ? attribute : null;
    }

    @Override
    boolean keepsTogether(int position) {
        return keepsTogether(carrier(position));
    }

    /** Returns null if the pick names a column that comes from a star, or one whose place is not known. */
    @Nullable
    Expr exprOf(Pick pick) {
        return pick.expr() != null || open
                ? pick.expr()
                : outputs.get(pick.position()).expr();
    }

    @Nullable
    Attribute attributeOf(Pick pick) {
        return pick.expr() != null
                ? pick.expr().attribute()
                : open ? null : outputs.get(pick.position()).attribute();
    }

    /** Returns the columns that are used after grouping on the strength of a primary key, which gathered rows lack. */
    List<Attribute> dependents() {
        Set<Attribute> grouped =
                groups.stream().map(this::attributeOf).filter(Objects::nonNull).collect(Collectors.toSet());
        return !plainGroups
                ? List.of()
                : lateColumns().stream()
                        .filter(column ->
                                !grouped.contains(column) && from.sources().contains(column.source))
                        .filter(column -> {
                            List<Attribute> key = column.source.columns.stream()
                                    .filter(each -> each.inPrimaryKey)
                                    .toList();
                            return !key.isEmpty() && grouped.containsAll(key);
                        })
                        .toList();
    }

    private List<Attribute> lateColumns() {
        return Stream.concat(
                        outputs.stream().map(Output::attribute).filter(Objects::nonNull),
                        lateExpressions().stream()
                                .flatMap(expr -> expr.outsideAggregates().stream())
                                .map(Expr.Reference::attribute))
                .distinct()
                .toList();
    }

    private boolean keepsTogether(Pick pick) {
        return keepsTogether(attributeOf(pick));
    }

    private boolean keepsTogether(@Nullable Attribute attribute) {
        return attribute != null && attribute.keepsTogether(resident);
    }

    /** {@code window} is a window's name, or its definition in brackets. */
    private boolean staysOnShard(Expr window, int depth) {
        Phrase definition = window.phrase().isBracket() ? window.phrase().inside(0) : window.phrase();
        if (definition.word(0).is("partition") && definition.word(1).is("by")) {
            Phrase list = definition.sub(
                    2,
                    definition.find(
                            3,
                            i -> Stream.of("order", "rows", "range", "groups")
                                    .anyMatch(word -> definition.isKeyword(i, word))));
            return list.commas().stream()
                    .anyMatch(part -> keepsTogether(window.part(part).attribute()));
        }
        List<Phrase> named = windows.phrase().commas();
        return depth < named.size()
                && named.stream()
                        .anyMatch(each ->
                                each.word(0).text().equals(definition.word(0).text())
                                        && staysOnShard(windows.part(each.from(2)), depth + 1));
    }
}
