package dev.ringshard.key;

import dev.ringshard.sql.Unprovable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import net.sf.jsqlparser.expression.AnyComparisonExpression;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.expression.ExpressionVisitorAdapter;
import net.sf.jsqlparser.expression.operators.relational.ExpressionList;
import net.sf.jsqlparser.expression.operators.relational.ParenthesedExpressionList;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.statement.select.AllColumns;
import net.sf.jsqlparser.statement.select.AllTableColumns;
import net.sf.jsqlparser.statement.select.OrderByElement;
import net.sf.jsqlparser.statement.select.ParenthesedSelect;
import net.sf.jsqlparser.statement.select.PlainSelect;
import net.sf.jsqlparser.statement.select.Select;
import net.sf.jsqlparser.statement.select.SelectItem;
import net.sf.jsqlparser.statement.select.SetOperationList;
import net.sf.jsqlparser.statement.select.WithItem;
import org.jspecify.annotations.Nullable;

/** Walks the queries of one parsed text, and tells the solver what each says of its keys. */
final class Queries {

    final Solver solver;
    final Values values;
    final FromLists from;
    private final boolean reshapesRows;
    private final IdentityHashMap<Select, Output> subqueries = new IdentityHashMap<>();

    Queries(Analysis analysis, Skeleton skeleton, boolean hasSlots) {
        this.solver = analysis.solver;
        this.values = new Values(analysis.relations.family(), hasSlots, this::outputOf);
        this.from = new FromLists(analysis, this);
        this.reshapesRows = skeleton.reshapesRows();
    }

    Output select(Select select, Scope outer) {
        Scope scope = with(select.getWithItemsList(), outer);
        Output output;
        Scope inner = scope;
        switch (select) {
            case PlainSelect plain -> {
                inner = scope.with(from.read(plain.getFromItem(), plain.getJoins(), scope));
                output = plain(plain, inner);
            }
            case ParenthesedSelect parenthesed -> output = select(parenthesed.getSelect(), scope);
            case SetOperationList operation ->
                output = combine(operation.getSelects().stream()
                        .map(branch -> select(branch, scope))
                        .toList());
            case net.sf.jsqlparser.statement.select.Values rows ->
                output = rows(rows.getExpressions(), scope.with(List.of()));
            case null, default -> throw Unprovable.syntax();
        }
        if (select.getOrderByElements() != null) {
            for (OrderByElement element : select.getOrderByElements()) {
                search(element.getExpression(), inner);
            }
        }
        boolean limited = select.getLimit() != null || select.getOffset() != null || select.getFetch() != null;
        return limited || reshapesRows ? output.sealed() : output;
    }

    /** Returns a scope that has the common tables too. */
    Scope with(@Nullable List<WithItem<?>> items, Scope outer) {
        if (items == null || items.isEmpty()) {
            return outer;
        }
        Map<String, Output> tables = new HashMap<>();
        Scope scope = new Scope(outer, List.of(), tables);
        boolean recursive = items.stream().anyMatch(WithItem::isRecursive);
        if (recursive) {
            items.forEach(
                    item -> tables.put(Scope.identifier(item.getAliasName()), new Output(solver, List.of(), null)));
        }
        for (WithItem<?> item : items) {
            Output output = item.getParenthesedStatement() instanceof Select select
                    ? select(select, scope)
                    : new Writes(this).nested(item, scope);
            List<String> names = item.getWithItemList() == null
                    ? List.of()
                    : item.getWithItemList().stream()
                            .map(name -> Scope.identifier(name.toString()))
                            .toList();
            // A recursive query's earlier uses are not counted, so no filter may be pushed into it.
            tables.put(Scope.identifier(item.getAliasName()), (recursive ? output.sealed() : output).renamed(names));
        }
        return scope;
    }

    /** Reads a condition whose failure makes the rows of {@code filtered} of no account. */
    void filter(@Nullable Expression condition, Scope scope, List<Source> filtered) {
        if (condition != null) {
            search(condition, scope);
            conditions(scope, filtered).apply(condition);
        }
    }

    Conditions conditions(Scope scope, List<Source> filtered) {
        return new Conditions(values, this::outputOf, scope, filtered);
    }

    /** Walks the subqueries of an expression. One that this misses leaves a table uncounted, and so a refusal. */
    void search(@Nullable Expression expression, Scope scope) {
        if (expression == null) {
            return;
        }
        expression.accept(
                new ExpressionVisitorAdapter<Boolean>() {
                    @Override
                    public <S> Boolean visit(Select select, S context) {
                        if (!subqueries.containsKey(select)) {
                            subqueries.put(select, select(select, scope));
                        }
                        return true;
                    }

                    @Override
                    public <S> Boolean visit(ParenthesedSelect select, S context) {
                        return visit((Select) select, context);
                    }

                    @Override
                    public <S> Boolean visit(AnyComparisonExpression any, S context) {
                        return visit(any.getSelect(), context);
                    }
                },
                true);
    }

    /** Returns the output of a select list or a RETURNING list. */
    Output items(List<SelectItem<?>> list, Scope scope) {
        List<Output.Item> items = new ArrayList<>();
        List<List<Source>> stars = new ArrayList<>();
        for (SelectItem<?> item : list) {
            Expression expression = item.getExpression();
            if (expression instanceof AllTableColumns star) {
                stars.add(scope.named(star.getTable()));
            } else if (expression instanceof AllColumns) {
                stars.add(scope.sources().stream()
                        .filter(source -> !source.shadowed)
                        .toList());
            } else {
                search(expression, scope);
                String name = item.getAlias() != null
                        ? Scope.identifier(item.getAlias().getName())
                        : expression instanceof Column column ? Values.nameOf(column) : null;
                items.add(new Output.Item(
                        name,
                        values.of(expression, scope),
                        origins(expression, scope),
                        locator -> values.located(locator, expression, scope)));
            }
        }
        return new Output(solver, items, stars.isEmpty() ? null : name -> starred(name, stars));
    }

    private List<Solver.Unknown> origins(Expression expression, Scope scope) {
        Column column = values.column(expression);
        return column == null
                ? List.of()
                : scope.restrictedBy(column).stream()
                        .map(source -> source.column(Values.nameOf(column)))
                        .filter(Objects::nonNull)
                        .toList();
    }

    private static Output.@Nullable Item starred(String name, List<List<Source>> stars) {
        List<Solver.Unknown> found = stars.stream()
                .flatMap(List::stream)
                .map(source -> source.column(name))
                .filter(Objects::nonNull)
                .toList();
        return found.isEmpty() ? null : new Output.Item(name, Proof.any(found), found);
    }

    private Output plain(PlainSelect select, Scope scope) {
        if (select.getIntoTables() != null) {
            throw Unprovable.syntax();
        }
        filter(select.getWhere(), scope, scope.sources());
        search(select.getHaving(), scope);
        if (select.getGroupBy() != null) {
            search(select.getGroupBy().getGroupByExpressionList(), scope);
        }
        return items(select.getSelectItems(), scope);
    }

    /** The parser gives one row as a list in brackets, and several as a plain list of those. */
    Output rows(ExpressionList<?> expressions, Scope scope) {
        search(expressions, scope);
        List<? extends Expression> rows =
                expressions instanceof ParenthesedExpressionList<?> ? List.of(expressions) : expressions;
        return combine(rows.stream()
                .map(row -> {
                    if (!(row instanceof ExpressionList<?> cells)) {
                        throw Unprovable.syntax();
                    }
                    return new Output(
                            solver,
                            IntStream.range(0, cells.size())
                                    .mapToObj(i -> new Output.Item(
                                            "column" + (i + 1), values.of(cells.get(i), scope), List.of()))
                                    .toList(),
                            null);
                })
                .toList());
    }

    private Output combine(List<Output> parts) {
        Output first = parts.getFirst();
        return new Output(
                solver,
                IntStream.range(0, first.width())
                        .mapToObj(i -> new Output.Item(
                                first.at(i).name(),
                                Proof.all(parts.stream()
                                        .map(part -> part.at(i).value())
                                        .toList()),
                                List.of()))
                        .toList(),
                null);
    }

    private Output outputOf(Select select) {
        Output output = subqueries.get(select);
        if (output == null) {
            throw Unprovable.syntax();
        }
        return output;
    }
}
