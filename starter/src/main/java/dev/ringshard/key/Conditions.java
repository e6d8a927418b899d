package dev.ringshard.key;

import static java.util.Objects.requireNonNull;

import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Unprovable;
import dev.ringshard.sql.Word;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import net.sf.jsqlparser.expression.AnyComparisonExpression;
import net.sf.jsqlparser.expression.AnyType;
import net.sf.jsqlparser.expression.BinaryExpression;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.expression.operators.conditional.AndExpression;
import net.sf.jsqlparser.expression.operators.conditional.OrExpression;
import net.sf.jsqlparser.expression.operators.relational.EqualsTo;
import net.sf.jsqlparser.expression.operators.relational.ExpressionList;
import net.sf.jsqlparser.expression.operators.relational.InExpression;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.statement.select.Select;
import org.jspecify.annotations.Nullable;

/**
 * Reads what a WHERE or ON condition says of the sources that it filters. Only equality counts. One side of an AND is
 * enough, an OR needs every side, and anything else, NOT included, says nothing.
 */
final class Conditions {

    /** What one condition says: for each column, the arguments that hold it. */
    private static final class Facts {
        final Map<Solver.Unknown, List<Proof>> arguments = new LinkedHashMap<>();

        void add(Solver.@Nullable Unknown column, Proof proof) {
            if (column != null) {
                arguments.computeIfAbsent(column, each -> new ArrayList<>()).add(proof);
            }
        }

        void apply() {
            arguments.forEach((column, proofs) -> proofs.forEach(column::isHeldBy));
        }
    }

    private final Values values;
    private final Function<Select, Output> subqueries;
    private final Scope scope;
    private final List<Source> filtered;

    /** {@code filtered} are the sources whose rows are of no account unless they meet the condition. */
    Conditions(Values values, Function<Select, Output> subqueries, Scope scope, List<Source> filtered) {
        this.values = values;
        this.subqueries = subqueries;
        this.scope = scope;
        this.filtered = filtered;
    }

    void apply(Expression condition) {
        read(condition).apply();
    }

    /** Applies a join's USING column. */
    void applyUsing(String name, List<Source> one, List<Source> other) {
        Facts facts = new Facts();
        for (Source target : one) {
            for (Source source : other) {
                if (filtered.contains(target) && !source.shadowed) {
                    facts.add(target.column(name), Objects.requireNonNullElse(source.column(name), Proof.NONE));
                    if (target.locator(name) != null && Objects.equals(target.locator(name), source.locator(name))) {
                        facts.add(target.key(), requireNonNull(source.key()));
                    }
                }
            }
        }
        facts.apply();
    }

    private Facts read(Expression condition) {
        Expression bare = Values.bare(condition, type -> false);
        Facts facts = new Facts();
        if (bare instanceof AndExpression) {
            for (Expression side : sides(bare, AndExpression.class)) {
                read(side).arguments.forEach((column, proofs) -> proofs.forEach(proof -> facts.add(column, proof)));
            }
        } else if (bare instanceof OrExpression) {
            return either(
                    sides(bare, OrExpression.class).stream().map(this::read).toList());
        } else if (hidesOr(bare)) {
            throw Unprovable.syntax();
        } else if (bare instanceof EqualsTo equality) {
            return equal(equality.getLeftExpression(), equality.getRightExpression());
        } else if (bare instanceof InExpression in && !in.isNot()) {
            if (Values.bare(in.getRightExpression(), type -> false) instanceof Select select) {
                return within(in.getLeftExpression(), select);
            }
            if (in.getRightExpression() instanceof ExpressionList<?> list) {
                return either(list.stream()
                        .map(element -> equal(in.getLeftExpression(), element))
                        .toList());
            }
        }
        return facts;
    }

    private static Facts either(List<Facts> sides) {
        Facts facts = new Facts();
        for (Solver.Unknown column : sides.isEmpty()
                ? Set.<Solver.Unknown>of()
                : sides.getFirst().arguments.keySet()) {
            facts.add(
                    column,
                    Proof.all(sides.stream()
                            .map(side -> Proof.any(side.arguments.getOrDefault(column, List.of())))
                            .toList()));
        }
        return facts;
    }

    private Facts equal(Expression left, Expression right) {
        Facts facts = new Facts();
        if (left instanceof ExpressionList<?> row
                && right instanceof ExpressionList<?> other
                && row.size() == other.size()
                && row.size() > 1) {
            for (int i = 0; i < row.size(); i++) {
                hold(row.get(i), other.get(i), facts);
                hold(other.get(i), row.get(i), facts);
            }
        } else if (right instanceof AnyComparisonExpression any) {
            return any.getAnyType() == AnyType.ALL ? facts : within(left, any.getSelect());
        } else if (right instanceof net.sf.jsqlparser.expression.Function call && isAny(call)) {
            Expression array = call.getParameters().getFirst();
            hold(
                    left,
                    values.elementsOf(array, scope),
                    locator -> values.locatedByElements(locator, array, scope),
                    facts);
        } else {
            hold(left, right, facts);
            hold(right, left, facts);
        }
        return facts;
    }

    private Facts within(Expression left, Select select) {
        Output.Item item = subqueries.apply(select).at(0);
        Proof outer = values.of(left, scope);
        item.origins().forEach(origin -> origin.isHeldBy(outer));
        Facts facts = new Facts();
        hold(left, item.value(), item.located(), facts);
        return facts;
    }

    private void hold(Expression target, Expression value, Facts facts) {
        hold(target, values.of(value, scope), locator -> values.located(locator, value, scope), facts);
    }

    /** {@code asKey} is for a target that carries a key, and {@code located} for one that leads to a row's key. */
    private void hold(Expression target, Proof asKey, Function<Locator, Proof> located, Facts facts) {
        Column carrier = values.column(target);
        if (carrier != null) {
            filteredBy(carrier).forEach(source -> facts.add(source.column(Values.nameOf(carrier)), asKey));
        }
        if (Values.bare(target, type -> false) instanceof Column column) {
            for (Source source : filteredBy(column)) {
                Locator locator = source.locator(Values.nameOf(column));
                if (locator != null) {
                    facts.add(source.key(), located.apply(locator));
                }
            }
        }
    }

    private List<Source> filteredBy(Column column) {
        return scope.restrictedBy(column).stream().filter(filtered::contains).toList();
    }

    private static boolean isAny(net.sf.jsqlparser.expression.Function call) {
        return Set.of("any", "some").contains(call.getName().toLowerCase(Locale.ROOT))
                && call.getParameters() != null
                && call.getParameters().size() == 1;
    }

    /** Flattens a chain of one operator without recursion, since generated SQL makes long ones. */
    private static List<Expression> sides(Expression chain, Class<? extends BinaryExpression> operator) {
        List<Expression> sides = new ArrayList<>();
        Deque<Expression> left = new ArrayDeque<>(List.of(chain));
        while (!left.isEmpty()) {
            Expression next = left.pop();
            if (operator.isInstance(next)) {
                left.push(operator.cast(next).getRightExpression());
                left.push(operator.cast(next).getLeftExpression());
            } else {
                sides.add(next);
            }
        }
        return sides;
    }

    /** OR binds loosest. One inside a lesser expression means that the parser's precedence is not PostgreSQL's. */
    private static boolean hidesOr(Expression expression) {
        int depth = 0;
        for (Word word : Lexer.split(expression.toString())) {
            if (word.is("(") || word.is("[") || word.is("case")) {
                depth++;
            } else if (word.is(")") || word.is("]") || word.is("end")) {
                depth--;
            } else if (depth == 0 && word.is("or")) {
                return true;
            }
        }
        return false;
    }
}
