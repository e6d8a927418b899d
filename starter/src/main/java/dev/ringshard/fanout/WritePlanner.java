package dev.ringshard.fanout;

import dev.ringshard.clause.Clauses;
import dev.ringshard.clause.FromItem;
import dev.ringshard.clause.InsertClauses;
import dev.ringshard.clause.Phrase;
import dev.ringshard.clause.SelectItem;
import dev.ringshard.clause.WithClause;
import dev.ringshard.sql.Unprovable;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans an INSERT, UPDATE or DELETE. Each shard writes its own rows. Whatever else the statement reads, unless it is tied
 * to those rows by the key, is gathered beforehand, so it means what it would on one database.
 */
final class WritePlanner {
    private final NameResolver resolver;
    private final QueryWriter queries;
    private final Scope scope;
    private final WithClause with;
    private final List<Query.Kept> kept = new ArrayList<>();
    private @Nullable Gather tokens;

    WritePlanner(NameResolver resolver, QueryWriter queries, Scope root, WithClause with) {
        this.resolver = resolver;
        this.queries = queries;
        this.with = with;
        this.scope = resolver.commonTables(with, root, kept);
    }

    Program.Ending plan() {
        Phrase statement = with.rest();
        if (statement.word(0).is("insert")) {
            return insert(InsertClauses.of(statement));
        }
        boolean updates = statement.word(0).is("update");
        Clauses clauses = updates ? Clauses.ofUpdate(statement) : Clauses.ofDelete(statement);
        String verb = updates ? "update" : "delete from";
        String others = updates ? "from" : "using";
        if (clauses.get("where").word(0).is("current")
                && clauses.get("where").word(1).is("of")) {
            throw new Unprovable("writes through a cursor");
        }
        FromClause from = from(clauses.get(verb), clauses.get(others), clauses.get("where"));
        Expr assignments = ExprReader.read(resolver, from.scope(), clauses.get("set"));
        List<Block.Item> returning = returning(clauses.get("returning"), from.scope());
        if (from.sources().stream().anyMatch(source -> source.call != null && source.call.has(Tables.Trait.VOLATILE))) {
            throw new Unprovable("joins a volatile function, which would give each shard other rows");
        }

        Source target = from.sources().getFirst();
        Place place = placeOf(target, from);
        Template sql = Template.of(
                queries.with(kept, with.recursive(), outside(place)),
                verb,
                " ",
                Copier.copy(clauses.get(verb)),
                updates ? Template.of(" SET ", queries.expr(assignments, place)) : "",
                queries.from.list(others, from.list().subList(1, from.list().size()), from, place),
                queries.from.where(from, place, target),
                Template.clause("RETURNING", queries.items(returning, place)));
        return place.onShards() ? new Program.Write(sql, true, null) : new Program.Finish(sql);
    }

    private Program.Ending insert(InsertClauses insert) {
        if (!insert.rows().isQuery()) {
            throw new Unprovable("gives no shard key for the row that it inserts");
        }
        Query rows = resolver.query(insert.rows(), scope.inner());
        scope.facts().include(rows.facts);
        Phrase none = insert.target().sub(0, 0);
        FromClause from = from(insert.target(), none, none);
        Source target = from.sources().getFirst();
        Source excluded = new Source("excluded", target.level);
        target.columns.forEach(column -> excluded.add(column.name));
        Expr conflict = ExprReader.read(resolver, scope.seeing(List.of(target, excluded)), insert.conflict());
        List<Block.Item> returning = returning(insert.returning(), from.scope());

        Place place = placeOf(target, from);
        Template source;
        if (target.key == null) {
            source = rows.hasUntypedOutput() ? queries.untyped(rows, place) : queries.whole(rows, place, Expr.Use.ROWS);
        } else {
            source = rowsOfEachShard(
                    rows,
                    insert.columns().isEmpty()
                            ? target.columns.indexOf(target.key)
                            : insert.columns().indexOf(target.key.name));
        }
        Template sql = Template.of(
                queries.with(kept, with.recursive(), outside(place)),
                Copier.copy(insert.head()),
                " ",
                source,
                " ",
                queries.expr(conflict, place),
                Template.clause("RETURNING", queries.items(returning, place)));
        return place.onShards() ? new Program.Write(sql, !conflict.isEmpty(), tokens) : new Program.Finish(sql);
    }

    /** Rows that keep the key of the row that they come from stay on their shard. Any others are all shown to each shard, which takes its own. */
    private Template rowsOfEachShard(Query rows, int key) {
        if (key < 0 || (!rows.open && key >= rows.outputs.size())) {
            throw new Unprovable("gives no shard key for the rows that it inserts");
        }
        Attribute carrier = rows.spreads() && !rows.open ? rows.carrier(key) : null;
        if (carrier != null && Attribute.KEY.equals(carrier.domain)) {
            return queries.part(rows, Place.shards());
        }
        List<String> names = Aliases.columns(rows.open ? key + 1 : rows.outputs.size());
        // A bare literal takes its type from the table's column, which it can do only in the outermost list.
        List<Object> items = new ArrayList<>();
        for (int i = 0; i < names.size(); i++) {
            Expr expr = rows.outputs.size() > i ? rows.outputs.get(i).expr() : null;
            items.add(expr != null && i != key && Query.isUntyped(expr) ? Copier.copy(expr.phrase()) : names.get(i));
        }
        Template from = Template.of(
                " FROM (",
                queries.whole(rows, Place.shards(), Expr.Use.ROWS),
                ") ",
                FromWriter.alias(Aliases.ROWS, names));
        Template.Owned owned = queries.from.owned(names.get(key), true);
        tokens = queries.gathering.of(
                Gather.From.ONE_SERVER,
                Template.of(queries.with(kept, with.recursive(), Place.shards()), "SELECT ", owned.token(), from));
        return Template.of("SELECT ", rows.open ? "*" : Template.join(", ", items), from, " WHERE true", owned);
    }

    private FromClause from(Phrase target, Phrase others, Phrase where) {
        if (target.endOfName(0) == 0 && scope.commonTable(target.word(0).text()) != null) {
            throw new Unprovable("has a WITH query with the name of the table that it writes");
        }
        return FromReader.read(
                resolver,
                scope,
                Stream.concat(FromItem.listOf(target).stream(), FromItem.listOf(others).stream())
                        .toList(),
                where);
    }

    private List<Block.Item> returning(Phrase list, Scope inside) {
        return SelectItem.listOf(list).stream()
                .map(item -> resolver.item(item, inside, item.name()))
                .toList();
    }

    private static Place placeOf(Source target, FromClause from) {
        if (target.key != null) {
            return Place.shards().within(from, Set.of(target));
        }
        if (target.location != Tables.Location.HOME) {
            throw new Unprovable(
                    target.query != null ? "writes through a view" : "fills a reference table from sharded tables");
        }
        return Place.oneServer();
    }

    private static Place outside(Place place) {
        return place.onShards() ? Place.shards() : Place.oneServer();
    }
}
