package dev.ringshard.fanout;

import static java.util.Objects.requireNonNull;

import dev.ringshard.clause.Phrase;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.sql.Unprovable;
import dev.ringshard.sql.Word;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/** Writes a query as SQL that is right at a given place, whatever must be gathered for that. */
final class QueryWriter {
    /** Common tables are put in wherever they are used, which can double a statement with each one. */
    private static final int MAX_QUERIES = 10_000;

    final Gathering gathering;
    final FromWriter from;

    private int written;

    QueryWriter(KeyFamily family, Describer describer, long limit) {
        this.gathering = new Gathering(this, describer, limit);
        this.from = new FromWriter(this, family);
    }

    /** Returns SQL that gives all of the query's rows. */
    Template whole(Query query, Place place, Expr.Use use) {
        if (query.facts.isCorrelated()) {
            return inPlace(query, place, false);
        }
        if (query.facts.isEverywhere()) {
            return inPlace(query, Place.oneServer(), false);
        }
        // A common table is evaluated once, however often it is used.
        return place.onShards() || query.uses > 1 ? gathering.of(query, use).rows() : onOneServer(query, use);
    }

    /** Returns SQL that gives all the rows of a query that refers to no other, with as much as possible left to the shards. */
    Template onOneServer(Query query, Expr.Use use) {
        if (query.spreads()) {
            return gathering.of(query, use).rows();
        }
        Template split = null;
        if (SortedSplit.fits(query)) {
            split = new SortedSplit(this, query).finish();
        } else if (query instanceof Block block && block.canShip()) {
            split = new GroupedSplit(this, block).write();
            split = split != null ? split : Shipment.ofRows(this, block);
        }
        return split != null ? split : inPlace(query, Place.oneServer(), false);
    }

    /** Returns SQL that gives one shard's part of a query that spreads. */
    Template part(Query query, Place place) {
        return inPlace(query, query.facts.isCorrelated() ? place : Place.shards(), true);
    }

    /** Keeps the query's own shape. With {@code divided}, each shard gives only its part. */
    private Template inPlace(Query query, Place outer, boolean divided) {
        if (++written > MAX_QUERIES) {
            throw Unprovable.overLimit("has more than " + MAX_QUERIES + " subqueries");
        }
        Place place = outer;
        Template body = switch (query) {
            case Block block -> {
                place = outer.within(block.from, divided ? block.resident : Set.of());
                yield select(block, items(block.items, place), place, divided);
            }
            case SetOperation operation -> arms(operation, place, divided);
            case Rows rows -> Template.of("VALUES ", expr(rows.values, place));
        };
        return Template.of(
                with(query.kept, query.recursive, outer),
                body,
                order(query, place),
                limits(query, outer),
                locking(query, place));
    }

    Template select(Block block, List<Template> items, Place place, boolean divided) {
        List<Template> groups = new ArrayList<>(picks(block.groups, place));
        block.dependents().stream()
                .filter(column -> !place.resident().contains(column.source))
                .forEach(column -> groups.add(Template.of(requireNonNull(column.sql))));
        return select(block, items, from.write(block.from, place, divided ? block.root : null), groups, place);
    }

    Template select(Block block, List<Template> items, Template fromAndWhere, List<Template> groups, Place place) {
        return Template.of(
                "SELECT ",
                block.distinct ? "DISTINCT " : "",
                block.distinctOn.isEmpty()
                        ? ""
                        : Template.of("ON (", Template.join(", ", picks(block.distinctOn, place)), ") "),
                Template.join(", ", items),
                fromAndWhere,
                Template.clause("GROUP BY " + block.groupMode, groups),
                block.having.isEmpty() ? "" : Template.of(" HAVING ", expr(block.having, place)),
                block.windows.isEmpty() ? "" : Template.of(" WINDOW ", expr(block.windows, place)));
    }

    Template arms(SetOperation operation, Place place, boolean divided) {
        List<Object> parts = new ArrayList<>();
        for (int i = 0; i < operation.arms.size(); i++) {
            Query arm = operation.arms.get(i);
            Template sql = divided
                    ? part(arm, place)
                    : arm.hasUntypedOutput()
                            ? untyped(arm, place)
                            : whole(arm, place, operation.ignoresDuplicates() ? Expr.Use.MEMBERSHIP : Expr.Use.ROWS);
            parts.add(Template.of(
                    i == 0 ? "" : " " + operation.clauses.operators().get(i - 1).sql() + " ", "(", sql, ")"));
        }
        return Template.of(parts.toArray());
    }

    /** Keeps a query's own select list, so that a bare literal in it still takes the type that its place needs. */
    Template untyped(Query query, Place place) {
        Template shipped =
                !place.onShards() && !query.facts.isCorrelated() && query instanceof Block block && block.canShip()
                        ? Shipment.ofRows(this, block)
                        : null;
        return shipped != null ? shipped : inPlace(query, place, false);
    }

    Template with(List<Query.Kept> kept, boolean recursive, Place place) {
        List<Template> tables = kept.stream()
                .map(table -> Template.of(
                        FromWriter.alias(table.written().name(), table.written().columns()),
                        " AS (",
                        whole(table.query(), place, Expr.Use.ROWS),
                        ") ",
                        Copier.copy(table.written().suffix())))
                .toList();
        return kept.isEmpty()
                ? Template.EMPTY
                : Template.of(recursive ? "WITH RECURSIVE " : "WITH ", Template.join(", ", tables), " ");
    }

    List<Template> items(List<Block.Item> items, Place place) {
        return items.stream().map(item -> item(item, place)).toList();
    }

    private Template item(Block.Item item, Place place) {
        Phrase phrase = item.written().expression();
        if (item.expr() == null) {
            return Template.of(
                    phrase.size() == 1
                            ? "*"
                            : Sql.name(phrase.word(phrase.size() - 3).text()) + ".*");
        }
        boolean named = item.written().alias() != null
                || !item.expr().subqueries().isEmpty()
                || !place.swaps().isEmpty()
                || Copier.readsClock(phrase);
        return Template.of(expr(item.expr(), place), named ? " AS " + Sql.name(item.name()) : "");
    }

    List<Template> picks(List<Query.Pick> picks, Place place) {
        return picks.stream().map(pick -> pick(pick, place)).toList();
    }

    private Template pick(Query.Pick pick, Place place) {
        return pick.expr() == null ? Copier.copy(pick.phrase()) : expr(pick.expr(), place);
    }

    Template order(Query query, Place place) {
        return Template.clause(
                "ORDER BY",
                query.order.stream()
                        .map(sort -> Template.of(
                                pick(sort.pick(), place),
                                " ",
                                Copier.copy(sort.written().direction())))
                        .toList());
    }

    Template limits(Query query, Place place) {
        return Template.of(
                query.offset == null ? "" : Template.of(" OFFSET (", expr(query.offset, place), ")"),
                query.limit == null ? "" : limit(query, expr(query.limit, place)));
    }

    static Template limit(Query query, Template count) {
        return query.clauses.withTies()
                ? Template.of(" FETCH FIRST (", count, ") ROWS WITH TIES")
                : Template.of(" LIMIT (", count, ")");
    }

    /** A lock on gathered rows would hold nothing. */
    Template locking(Query query, Place place) {
        Phrase locking = query.clauses.locking();
        if (locking.isEmpty()) {
            return Template.EMPTY;
        }
        boolean namesTables =
                locking.has("of") && locking.find(1, i -> locking.word(i).is("for")) == locking.size();
        boolean real = query instanceof Block block
                ? block.from.sources().stream()
                        .filter(source -> !namesTables
                                || locking.find(0, i -> locking.word(i).text().equals(source.alias)) < locking.size())
                        .allMatch(source -> source.query == null
                                ? !FromWriter.isGathered(source, place)
                                : source.query.facts.isEverywhere())
                : query.facts.isEverywhere();
        if (!real) {
            throw new Unprovable("locks rows of a subquery, or of tables that are not joined on the key");
        }
        return Template.of(" ", Copier.copy(locking));
    }

    Template expr(Expr expr, Place place) {
        if (place.onShards() && expr.has(Tables.Trait.NEEDS_HOME)) {
            throw new Unprovable(
                    "applies a function that uses unsharded tables to rows that it writes on other shards");
        }
        IdentityHashMap<Word, Place.Swap> own = new IdentityHashMap<>();
        for (Expr.Reference reference : expr.references()) {
            Phrase phrase = reference.phrase();
            if (phrase.size() > 3) { // Gathered rows have a table's name, but not its schema.
                own.put(
                        phrase.word(0),
                        new Place.Swap(phrase.size(), () -> Copier.copy(phrase.from(phrase.size() - 3))));
            }
        }
        expr.subqueries()
                .forEach(subquery -> own.put(
                        subquery.phrase().word(0),
                        new Place.Swap(subquery.phrase().size(), () -> subquery(subquery, place))));
        return Copier.copy(expr.phrase(), word -> place.swaps().getOrDefault(word, own.get(word)));
    }

    private Template subquery(Expr.Subquery subquery, Place place) {
        Query query = subquery.query();
        for (int i = 0; i < subquery.tested().size() && query.spreads(); i++) {
            Attribute tested = subquery.tested().get(i);
            // Only the rows on this shard can equal a key that lives here, and no NULL can come into it.
            if (tested != null
                    && tested.keepsTogether(place.resident())
                    && query.keepsTogether(i)
                    && tested.sharesDomainWith(requireNonNull(query.carrier(i)))) {
                return part(query, place);
            }
        }
        return whole(query, place, subquery.use());
    }
}
