package dev.ringshard.fanout;

import dev.ringshard.clause.Clauses;
import dev.ringshard.clause.FromItem;
import dev.ringshard.clause.InsertClauses;
import dev.ringshard.clause.Phrase;
import dev.ringshard.clause.WithClause;
import dev.ringshard.key.Locator;
import dev.ringshard.sql.DataFlow;
import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Unprovable;
import dev.ringshard.sql.Word;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Proves that a statement gives one database's result when every shard runs it unchanged on its own rows, as a migration's
 * statement does. Each method throws {@link Unprovable} otherwise. One instance checks one statement.
 */
public final class LocalityCheck {

    /** A column that an INSERT fills, and what its values say about their row's shard key. */
    public record FilledColumn(
            String name, boolean isKey, @Nullable Locator locator) {}

    private static final Set<String> WRITES = Set.of("insert", "update", "delete", "merge");
    private static final Set<String> AFTER_ORDER_BY =
            Set.of(")", ";", "limit", "offset", "fetch", "for", "rows", "range", "groups", "on", "returning");

    private final Tables tables;
    private final NameResolver resolver;

    /** Tells whether a key that equals this expression is one of the shard's own. */
    private Predicate<String> isLocalValue;

    /** A write must name one of the shard's own keys, because the other shards do not run it with the same values. */
    private boolean requiresLocalKey;

    /** {@code valuesAreLocal} means that the statement's parameters and literals come from rows of the same shard. */
    public LocalityCheck(Tables tables, boolean valuesAreLocal) {
        this.tables = tables;
        this.resolver = new NameResolver(tables, true);
        this.isLocalValue = _ -> valuesAreLocal;
    }

    /** The statement runs once for each row of the loop. A loop variable is a local key only if its column is one. */
    public void enterLoop(DataFlow.Loop loop) {
        Query rows = resolver.query(parse(loop.query()), Scope.root(0));
        if (!rows.facts.usesShards) {
            return;
        }
        List<String> variables = loop.variables();
        Set<List<String>> keys = new HashSet<>();
        for (int i = 0; i < rows.outputs.size(); i++) {
            if (rows.carrier(i) != null) {
                keys.add(List.of(variables.getFirst(), ".", rows.outputs.get(i).name()));
                keys.add(variables.subList(Math.min(i, variables.size()), Math.min(i + 1, variables.size())));
            }
        }
        isLocalValue = isLocalValue.and(value -> {
            List<String> words = Lexer.split(value).stream().map(Word::text).toList();
            return Collections.disjoint(words, variables) || keys.contains(words);
        });
        requiresLocalKey = true;
    }

    /** Checks that the shard has all the rows that a write changes, so that its row count is that of one database. */
    public void checkWriteResult(String sql) {
        requiresLocalKey = true;
        checkWrite(sql);
    }

    /** Checks that the shards' rows together are the query's rows, or that each shard has all of those that it asks for. */
    public void checkRows(String sql) {
        Query query = resolver.query(parse(sql), Scope.root(0));
        boolean selectsOneKey =
                query instanceof Block block && !findPins(block.from, _ -> true).isEmpty();
        require(isComplete(query, Set.of()) || (!selectsOneKey && isPartitioned(query, Set.of())));
    }

    /** Checks that the shard has all the rows that the query's result depends on. */
    public void checkValue(String sql) {
        require(isComplete(resolver.query(parse(sql), Scope.root(0)), Set.of()));
    }

    /** Returns the columns that it fills, if it is an INSERT. */
    public List<FilledColumn> checkWrite(String sql) {
        Phrase statement = parse(sql);
        WithClause with = WithClause.of(statement);
        for (WithClause.Table table : with.tables()) {
            Phrase body = table.body();
            if (body.word(0).isAnyOf(WRITES)) {
                String before = statement.sub(0, statement.indexOf(body)).sql();
                String after =
                        statement.from(statement.indexOf(body) + body.size()).sql();
                Phrase earlier = with.tables().getFirst().equals(table)
                        ? statement.sub(0, 0)
                        : findEarlierTables(statement, body);
                LocalityCheck nested = new LocalityCheck(tables, false);
                nested.isLocalValue = isLocalValue;
                nested.requiresLocalKey = requiresLocalKey;
                nested.checkWrite(earlier.sql() + " " + body.sql());
                return checkWrite(before + toReturnedRows(body) + after);
            }
        }
        Phrase write = with.rest();
        if (write.isQuery()) {
            return List.of();
        }
        List<Query.Kept> kept = new ArrayList<>();
        Scope scope = resolver.commonTables(with, Scope.root(0), kept);
        require(kept.stream().allMatch(table -> isComplete(table.query(), Set.of())));
        if (write.word(0).is("insert")) {
            return checkInsert(InsertClauses.of(write), scope);
        }
        if (write.word(0).is("merge")) {
            int using = write.find("using");
            int when = write.find("when");
            int on = write.sub(0, when)
                    .find(
                            using,
                            i -> write.isKeyword(i, "on")
                                    && !write.sub(i + 1, when).has("on"));
            checkChange(
                    write.sub(2, using), write.sub(using + 1, on), write.sub(on + 1, when), write.from(when), scope);
        } else if (write.word(0).is("update")) {
            Clauses update = Clauses.ofUpdate(write);
            checkChange(update.get("update"), update.get("from"), update.get("where"), update.get("set"), scope);
        } else {
            Clauses delete = Clauses.ofDelete(write);
            checkChange(delete.get("delete from"), delete.get("using"), delete.get("where"), write.sub(0, 0), scope);
        }
        return List.of();
    }

    /** Returns the WITH clause up to the comma before the common table that has this body. */
    private static Phrase findEarlierTables(Phrase statement, Phrase body) {
        Phrase head = statement.sub(0, statement.indexOf(body) - 1);
        return head.sub(0, head.indexOf(head.commas().getLast()) - 1);
    }

    /** Returns a query that gives rows like those that the write returns. */
    private static String toReturnedRows(Phrase write) {
        Phrase target = write.word(0).is("insert")
                ? InsertClauses.of(write).target()
                : write.word(0).is("update")
                        ? Clauses.ofUpdate(write).get("update")
                        : Clauses.ofDelete(write).get("delete from");
        return "SELECT " + write.from(write.find("returning") + 1).sql() + " FROM " + target.sql();
    }

    private void checkChange(Phrase target, Phrase others, Phrase where, Phrase actions, Scope scope) {
        FromClause from = readFrom(target, others, where, scope);
        Source written = from.sources().getFirst();
        List<String> keyValues = findPins(from, _ -> true).stream()
                .filter(pin -> !requiresLocalKey && pin.column().equals(written.key))
                .map(Pin::value)
                .toList();
        isLocalValue = isLocalValue.or(keyValues::contains);
        require(isLocal(
                from,
                Stream.of(ExprReader.read(resolver, from.scope(), actions)),
                written.spreads() && !requiresLocalKey ? Set.of(written) : Set.of()));
    }

    private List<FilledColumn> checkInsert(InsertClauses insert, Scope scope) {
        if (!insert.rows().isQuery()) {
            return List.of();
        }
        Query rows = resolver.query(insert.rows(), scope.inner());
        Phrase none = insert.target().sub(0, 0);
        Source target = readFrom(insert.target(), none, none, scope).sources().getFirst();
        List<String> names = !insert.columns().isEmpty()
                ? insert.columns()
                : target.columns.isEmpty()
                        ? rows.outputs.stream().map(Query.Output::name).toList()
                        : target.columns.stream().map(column -> column.name).toList();
        boolean complete = isComplete(rows, Set.of());
        require(complete || (!requiresLocalKey && isPartitioned(rows, Set.of())));
        List<FilledColumn> columns = IntStream.range(0, names.size())
                .mapToObj(i -> {
                    Attribute carrier = rows.open ? null : rows.carrier(i);
                    Object domain = carrier == null ? null : carrier.domain;
                    return new FilledColumn(
                            names.get(i),
                            Attribute.KEY.equals(domain),
                            domain instanceof Locator locator ? locator : null);
                })
                .toList();
        Attribute key = target.key;
        if (!complete
                && key != null
                && columns.stream()
                        .noneMatch(column -> column.isKey() && column.name().equals(key.name))) {
            throw new Unprovable("does not copy each row's shard key unchanged into column " + key.name);
        }
        return columns;
    }

    private FromClause readFrom(Phrase target, Phrase others, Phrase where, Scope scope) {
        List<FromItem> items = new ArrayList<>(FromItem.listOf(target));
        items.addAll(FromItem.listOf(others));
        return FromReader.read(resolver, scope, items, where);
    }

    /** Returns whether the shard of the {@code resident} rows gives the query's whole result. */
    private boolean isComplete(Query query, Set<Source> resident) {
        return !query.facts.usesShards
                || (query.kept.stream().allMatch(table -> isComplete(table.query(), resident))
                        && switch (query) {
                            case Block block -> isLocal(block.from, listExpressions(block), resident);
                            case SetOperation set -> set.arms.stream().allMatch(arm -> isComplete(arm, resident));
                            case Rows rows -> areSubqueriesLocal(rows.values, resident);
                        });
    }

    /** Returns whether the query's result is that of all shards, concatenated. */
    private boolean isPartitioned(Query query, Set<Source> resident) {
        return !query.isLimited()
                && query.bodySpreads()
                && switch (query) {
                    case Block block -> isLocal(block.from, listExpressions(block), union(resident, block.resident));
                    case SetOperation set -> set.arms.stream().allMatch(arm -> isPartitioned(arm, resident));
                    case Rows _ -> false;
                };
    }

    private boolean isLocal(FromClause from, Stream<Expr> expressions, Set<Source> given) {
        Set<Source> resident = from.tiedTo(union(
                given,
                findPins(from, isLocalValue).stream()
                        .map(pin -> pin.column().source)
                        .toList()));
        for (Source source : from.sources()) {
            Query query = source.query;
            boolean local = query == null
                    ? source.location != Tables.Location.SHARDS || resident.contains(source)
                    : isComplete(query, resident) || (resident.contains(source) && isPartitioned(query, resident));
            if (!local) {
                return false;
            }
        }
        return Stream.of(
                        expressions,
                        from.conditions().stream().map(Condition::expr),
                        from.sources().stream().map(source -> source.call))
                .flatMap(stream -> stream)
                .allMatch(expr -> expr == null || areSubqueriesLocal(expr, resident));
    }

    private boolean areSubqueriesLocal(Expr expr, Set<Source> resident) {
        return expr.subqueries().stream()
                .allMatch(subquery -> isComplete(subquery.query(), resident)
                        || (testsSameKey(subquery, resident) && isPartitioned(subquery.query(), resident)));
    }

    /** Returns whether it is an IN whose matching rows all have the tested row's key. */
    private static boolean testsSameKey(Expr.Subquery subquery, Set<Source> resident) {
        return IntStream.range(0, subquery.tested().size()).anyMatch(i -> {
            Attribute tested = subquery.tested().get(i);
            Attribute carrier = findCarrier(subquery.query(), i);
            return tested != null
                    && carrier != null
                    && resident.contains(tested.source)
                    && tested.sharesDomainWith(carrier);
        });
    }

    /** The result of min or max is the value of one of the rows, so it determines the key if its column does. */
    private static @Nullable Attribute findCarrier(Query query, int position) {
        Expr output =
                position < query.outputs.size() ? query.outputs.get(position).expr() : null;
        if (output == null
                || !(query instanceof Block block)
                || !output.phrase().word(0).isAnyOf(Set.of("min", "max"))
                || output.phrase().next(1) != output.phrase().size()) {
            return query.carrier(position);
        }
        Attribute argument = output.part(output.phrase().inside(1)).attribute();
        return argument != null && block.resident.contains(argument.source) ? argument : null;
    }

    /** A condition that equates a key, or a column that determines the key, with an expression that has no column. */
    private record Pin(Attribute column, String value) {}

    private static List<Pin> findPins(FromClause from, Predicate<String> acceptsValue) {
        List<Pin> pins = new ArrayList<>();
        for (Condition condition : from.conditions()) {
            Expr expr = condition.expr();
            if (expr == null || !expr.phrase().has("=") || expr.phrase().has("or")) {
                continue;
            }
            int sign = expr.phrase().find("=");
            List<Expr> sides = List.of(
                    expr.part(expr.phrase().sub(0, sign)),
                    expr.part(expr.phrase().from(sign + 1)));
            for (int i = 0; i < 2; i++) {
                Attribute column = sides.get(i).attribute();
                Expr value = sides.get(1 - i);
                if (column != null
                        && column.domain != null
                        && condition.filtered().contains(column.source)
                        && value.references().isEmpty()
                        && value.subqueries().isEmpty()
                        && !value.phrase().has("any")
                        && acceptsValue.test(value.phrase().sql())) {
                    pins.add(new Pin(column, value.phrase().sql()));
                }
            }
        }
        return pins;
    }

    private static Stream<Expr> listExpressions(Block block) {
        return Stream.concat(
                block.lateExpressions().stream(),
                block.groups.stream().map(Query.Pick::expr).filter(Objects::nonNull));
    }

    private static Set<Source> union(Set<Source> first, Collection<Source> second) {
        Set<Source> both = new HashSet<>(first);
        both.addAll(second);
        return both;
    }

    /** Drops each ORDER BY. It has no effect on where rows are, and the resolver does not look through an ordered subquery. */
    private static Phrase parse(String sql) {
        Phrase statement = Phrase.of(sql);
        Unprovable.checkLength(statement.size());
        StringBuilder unordered = new StringBuilder();
        int start = 0;
        for (int i = 0; i < statement.size(); i++) {
            if (statement.word(i).is("order") && statement.word(i + 1).is("by")) {
                unordered.append(statement.sub(start, i).sql()).append(' ');
                start = statement.find(i, index -> statement.word(index).isAnyOf(AFTER_ORDER_BY));
                i = start;
            }
        }
        return Phrase.of(unordered + statement.from(start).sql());
    }

    private static void require(boolean local) {
        if (!local) {
            throw new Unprovable("aggregates, limits or joins the rows of different shard keys");
        }
    }
}
