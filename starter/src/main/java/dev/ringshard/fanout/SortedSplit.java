package dev.ringshard.fanout;

import dev.ringshard.clause.SortItem;
import dev.ringshard.jdbc.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Splits a query whose rows the shards can compute, so that only DISTINCT, ORDER BY and LIMIT remain. Each shard applies
 * those too, as far as they can only drop rows that the answer would not have.
 */
final class SortedSplit {

    private final QueryWriter queries;
    private final Query query;
    private final Projection projection;
    private final Place place;
    private final List<Template> columns;
    private final List<Integer> order;
    private final List<Integer> distinctOn;

    SortedSplit(QueryWriter queries, Query query) {
        this.queries = queries;
        this.query = query;
        this.projection = new Projection(queries, query);
        this.place = projection.place;
        this.columns = projection.columns;
        order = query.order.stream()
                .map(sort -> projection.positionOf(sort.pick()))
                .toList();
        distinctOn = query instanceof Block block
                ? block.distinctOn.stream().map(projection::positionOf).toList()
                : List.of();
    }

    static boolean fits(Query query) {
        if (query.open || query.outputs.isEmpty()) {
            return false;
        }
        // A set-returning function multiplies rows after DISTINCT ON has chosen them.
        return query.bodySpreads()
                || (query instanceof Block block
                        && block.rowsSpread()
                        && (block.distinctOn.isEmpty()
                                || block.lateExpressions().stream()
                                        .noneMatch(expr -> expr.has(Tables.Trait.RETURNS_SET))));
    }

    /** Returns SQL for one server, over the shards' rows. */
    Template finish() {
        boolean distinct = !query.bodySpreads();
        List<Template> outputs = IntStream.range(0, query.outputs.size())
                .mapToObj(i -> Template.of(
                        column(i), " AS ", Sql.name(query.outputs.get(i).name())))
                .toList();
        return Template.of(
                "SELECT ",
                distinct ? "DISTINCT " : "",
                distinct && !distinctOn.isEmpty()
                        ? distinctOn.stream().map(SortedSplit::column).collect(Collectors.joining(", ", "ON (", ") "))
                        : "",
                Template.join(", ", outputs),
                over(queries.gathering.of(Gather.From.SHARDS, onShards())),
                queries.limits(query, Place.oneServer()));
    }

    /** Returns how Java can merge the shards' rows as they arrive, or null if it could not be sure of their order. */
    Program.@Nullable Merge merge(Describer describer) {
        Program.Slice slice = projection.slice(describer);
        if (slice == null || !query.bodySpreads()) {
            return null;
        }
        Template sql = onShards();
        List<Describer.Type> types = order.isEmpty() ? List.of() : describer.typesOf(sql, columns.size());
        List<Program.Order> keys = new ArrayList<>();
        List<String> floatBits = new ArrayList<>();
        for (int i = 0; i < order.size(); i++) {
            SortItem item = query.order.get(i).written();
            Optional<PlainType> type = PlainType.named(types.get(order.get(i)).name());
            if (type.isEmpty() || item.hasOwnOperator()) {
                return null;
            }
            int keyColumn = order.get(i) + 1;
            if (type.get() == PlainType.FLOAT) {
                floatBits.add(PlainType.toFloatBits(column(order.get(i))));
                keyColumn = columns.size() + floatBits.size();
            }
            keys.add(new Program.Order(keyColumn, type.get(), item.descends(), item.nullsFirst()));
        }
        return new Program.Merge(
                floatBits.isEmpty() ? sql : appendColumns(sql, floatBits),
                keys,
                slice,
                columns.size() + floatBits.size() - query.outputs.size());
    }

    /** Returns the rows of {@code sql}, in its order, with {@code expressions} as further columns. */
    private Template appendColumns(Template sql, List<String> expressions) {
        Stream<String> existing = IntStream.range(0, columns.size())
                .mapToObj(i -> i < query.outputs.size()
                        ? column(i) + " AS " + Sql.name(query.outputs.get(i).name())
                        : column(i));
        return Template.of(
                "SELECT ",
                Stream.concat(existing, expressions.stream()).collect(Collectors.joining(", ")),
                " FROM (",
                sql,
                ") ",
                FromWriter.alias(Aliases.ROWS, Aliases.columns(columns.size())));
    }

    private Template onShards() {
        Template wanted = rowsWanted();
        if (wanted == null
                || query.clauses.withTies()
                || !query.clauses.locking().has("skip")) {
            return onShards(columns, wanted);
        }
        // SKIP LOCKED would hide from others each row that a shard locks in vain, so a trial finds each shard's count.
        List<Template> numbered = new ArrayList<>(columns);
        numbered.add(Template.of("CAST(", new Template.ShardNumber(), " AS integer)"));
        Gather trial = queries.gathering.of(Gather.From.SHARDS_ON_TRIAL, onShards(numbered, wanted));
        Gather ranking = queries.gathering.of(
                Gather.From.ONE_SERVER,
                Template.of("SELECT ", column(columns.size()), over(trial), QueryWriter.limit(query, wanted)));
        return onShards(columns, Template.of("least(", wanted, ", CAST(", new Template.Quota(ranking), " AS bigint))"));
    }

    private Template onShards(List<Template> items, @Nullable Template limit) {
        return Template.of(
                query instanceof Block block
                        ? queries.select(block, items, place, true)
                        : queries.arms((SetOperation) query, place, true),
                sorted(position -> String.valueOf(position + 1)),
                limit == null ? "" : QueryWriter.limit(query, limit),
                queries.locking(query, place));
    }

    /** Returns how many rows the answer can need from one shard, or null for all. */
    private @Nullable Template rowsWanted() {
        Expr limit = query.limit;
        Expr offset = query.offset;
        if (limit == null
                || !limit.isRepeatable()
                || (offset != null && !offset.isRepeatable())
                || (!distinctOn.isEmpty() && !query.bodySpreads())) {
            return null;
        }
        Template count = queries.expr(limit, place);
        // least() passes over a NULL, which means no limit.
        return offset == null
                ? count
                : Template.of(
                        "CAST(least(CAST(CAST((",
                        count,
                        ") AS bigint) AS numeric) + coalesce(CAST((",
                        queries.expr(offset, place),
                        ") AS bigint), 0), ",
                        Long.MAX_VALUE,
                        ") AS bigint)");
    }

    private Template over(Gather gather) {
        return Template.of(
                " FROM (",
                gather.rows(Aliases.columns(gather.width())),
                ") ",
                Aliases.ROWS,
                sorted(SortedSplit::column));
    }

    private Template sorted(IntFunction<String> column) {
        return Template.clause(
                "ORDER BY",
                IntStream.range(0, order.size())
                        .mapToObj(i -> Template.of(
                                column.apply(order.get(i)),
                                " ",
                                Copier.copy(query.order.get(i).written().direction())))
                        .toList());
    }

    private static String column(int position) {
        return Aliases.ROWS + ".c" + position;
    }
}
