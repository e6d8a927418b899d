package dev.ringshard.fanout;

import static java.util.Objects.requireNonNull;

import dev.ringshard.clause.FromItem;
import dev.ringshard.clause.Phrase;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ring.KeyFamily;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes FROM and WHERE, with gathered rows in place of the sources that are not at hand. */
final class FromWriter {
    private final QueryWriter queries;
    private final KeyFamily family;

    FromWriter(QueryWriter queries, KeyFamily family) {
        this.queries = queries;
        this.family = family;
    }

    /** With a {@code root}, a shard gives only the rows of it that the shard answers for. */
    Template write(FromClause from, Place place, @Nullable Source root) {
        return Template.of(list("FROM", from.list(), from, place), where(from, place, root));
    }

    Template list(String keyword, List<Joined> list, FromClause from, Place place) {
        return Template.clause(
                keyword, list.stream().map(item -> item(item, from, place)).toList());
    }

    Template where(FromClause from, Place place, @Nullable Source root) {
        return Template.of(
                " WHERE (",
                from.where().isEmpty() ? "true" : queries.expr(from.where(), place),
                ")",
                root == null ? "" : owned(root));
    }

    Template.Owned owned(String key, boolean always) {
        return new Template.Owned(family.tokenSql(key), always);
    }

    /** A subquery has the condition inside it. */
    private Template owned(Source source) {
        return source.key == null ? Template.EMPTY : Template.of(owned(requireNonNull(source.key.sql), false));
    }

    static boolean isGathered(Source table, Place place) {
        return table.location == Tables.Location.SHARDS
                ? !place.resident().contains(table)
                : table.location == Tables.Location.HOME && place.onShards();
    }

    static String alias(String name, List<String> columns) {
        return Sql.name(name)
                + (columns.isEmpty()
                        ? ""
                        : columns.stream().map(Sql::name).collect(Collectors.joining(", ", "(", ")")));
    }

    private Template item(Joined item, FromClause from, Place place) {
        if (item instanceof Joined.Pair pair) {
            Phrase using = pair.written().using();
            return Template.of(
                    "(",
                    item(pair.left(), from, place),
                    " ",
                    pair.written().operator().sql(),
                    " ",
                    item(pair.right(), from, place),
                    pair.on().isEmpty() ? "" : Template.of(" ON ", queries.expr(pair.on(), place)),
                    using.isEmpty() ? ")" : " USING (" + using.sql() + "))");
        }
        Source source = (Source) item;
        FromItem.Leaf written = requireNonNull(source.written);
        if (source.query != null) {
            Template rows = place.resident().contains(source)
                    ? queries.part(source.query, place)
                    : queries.whole(source.query, place, Expr.Use.ROWS);
            return Template.of(written.lateral() ? "LATERAL (" : "(", rows, ") ", alias(source.alias, source.renamed));
        }
        if (source.call != null) {
            Phrase after = written.whole()
                    .from(written.whole().indexOf(written.core())
                            + written.core().size());
            return Template.of(
                    queries.expr(source.call, place),
                    " ",
                    Copier.copy(after),
                    after.isEmpty() && Copier.readsClock(written.core()) ? Sql.name(source.alias) : "");
        }
        return isGathered(source, place)
                ? Template.of(
                        "(",
                        queries.gathering.of(source, () -> scan(source, from)).rows(),
                        ") ",
                        Sql.name(source.alias))
                : Copier.copy(written.whole());
    }

    /** Returns the query for the columns and rows of a table that can matter. */
    private Template scan(Source table, FromClause from) {
        List<String> columns = table.columns.stream()
                .filter(column -> column.used)
                .map(column -> requireNonNull(column.sql))
                .toList();
        List<Object> filters = new ArrayList<>(filtersOn(table, from));
        for (Condition join : from.conditions()) {
            Source partner = join.partnerOf(table);
            if (partner != null
                    && partner.key != null
                    && join.reducible().contains(table)
                    && !filtersOn(partner, from).isEmpty()) {
                filters.add(Template.of(
                        " AND EXISTS (SELECT FROM ",
                        Copier.copy(requireNonNull(partner.written).whole()),
                        " WHERE ",
                        requireNonNull(join.equated().getFirst().sql),
                        " = ",
                        requireNonNull(join.equated().get(1).sql),
                        Template.of(filtersOn(partner, from).toArray()),
                        ")"));
            }
        }
        return Template.of(
                "SELECT ",
                table.open ? "*" : columns.isEmpty() ? "1 AS ringshard_row" : String.join(", ", columns),
                " FROM ",
                Copier.copy(requireNonNull(table.written).whole()),
                " WHERE true",
                Template.of(filters.toArray()),
                owned(table));
    }

    /** They are applied again afterwards, so leaving one out only costs rows. */
    private List<Template> filtersOn(Source table, FromClause from) {
        List<Template> filters = new ArrayList<>();
        for (Condition condition :
                requireNonNull(table.written).whole().has("tablesample") ? List.<Condition>of() : from.conditions()) {
            Expr expr = condition.expr();
            if (expr != null
                    && condition.reducible().contains(table)
                    && expr.isRepeatable()
                    && expr.references().stream()
                            .allMatch(each ->
                                    each.certain() && each.attribute().source.equals(table))) {
                filters.add(Template.of(" AND (", queries.expr(expr, Place.shards()), ")"));
            }
        }
        return filters;
    }
}
