package dev.ringshard.key;

import dev.ringshard.ring.KeyFamily;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Predicate;
import net.sf.jsqlparser.expression.ArrayConstructor;
import net.sf.jsqlparser.expression.CastExpression;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.expression.LongValue;
import net.sf.jsqlparser.expression.NullValue;
import net.sf.jsqlparser.expression.SignedExpression;
import net.sf.jsqlparser.expression.StringValue;
import net.sf.jsqlparser.expression.operators.relational.ParenthesedExpressionList;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.statement.select.Select;
import org.jspecify.annotations.Nullable;

/** Says what holds the value of an expression. */
final class Values {

    private static final Set<String> TEXT = Set.of("text", "varchar", "character varying");
    private static final Set<String> INTEGER =
            Set.of("bigint", "int8", "integer", "int", "int4", "smallint", "int2", "numeric", "decimal");

    /** The casts that leave every key as it is. One with a length or a scale does not. */
    private final Set<String> harmlessCasts;

    /** A view's constants are not among the statement's values. */
    private final boolean hasSlots;

    private final Function<Select, Output> subqueries;

    Values(KeyFamily family, boolean hasSlots, Function<Select, Output> subqueries) {
        this.harmlessCasts = harmlessCasts(family);
        this.hasSlots = hasSlots;
        this.subqueries = subqueries;
    }

    static Set<String> harmlessCasts(KeyFamily family) {
        return switch (family) {
            case INTEGER -> INTEGER;
            case UUID -> Set.of("uuid");
            case TEXT -> TEXT;
        };
    }

    /** Returns what holds an expression that is compared with, or stored in, a key column. */
    Proof of(Expression expression, Scope scope) {
        Expression bare = bare(expression, harmlessCasts::contains);
        if (bare instanceof Column column) {
            String name = nameOf(column);
            return Proof.any(scope.supplying(column).stream()
                    .map(source -> source.column(name))
                    .filter(Objects::nonNull)
                    .toList());
        }
        if (bare instanceof Select select) {
            return subqueries.apply(select).at(0).value();
        }
        return bare instanceof NullValue ? lookups -> Set.of() : slot(bare, false, null);
    }

    /** Returns what holds the rows whose unique column, or foreign key to it, equals the expression. */
    Proof located(Locator locator, Expression expression, Scope scope) {
        if (bare(expression, type -> false) instanceof Column column) {
            String name = nameOf(column);
            return Proof.any(scope.supplying(column).stream()
                    .filter(source -> locator.equals(source.locator(name)))
                    .map(Source::key)
                    .filter(Objects::nonNull)
                    .toList());
        }
        if (bare(expression, type -> false) instanceof Select select) {
            return subqueries.apply(select).at(0).located().apply(locator);
        }
        return slot(bare(expression, type -> isLike(type, locator.type())), false, locator);
    }

    /** Returns what holds the elements of an array of keys. */
    Proof elementsOf(Expression expression, Scope scope) {
        return elements(expression, harmlessCasts::contains, element -> of(element, scope), null);
    }

    /** Like {@link #located}, for any element of an array. */
    Proof locatedByElements(Locator locator, Expression expression, Scope scope) {
        return elements(
                expression, type -> isLike(type, locator.type()), element -> located(locator, element, scope), locator);
    }

    private Proof elements(
            Expression expression,
            Predicate<String> harmless,
            Function<Expression, Proof> each,
            @Nullable Locator locator) {
        Expression bare =
                bare(expression, type -> type.endsWith("[]") && harmless.test(type.substring(0, type.length() - 2)));
        return bare instanceof ArrayConstructor array
                ? Proof.all(array.getExpressions().stream().map(each).toList())
                : slot(bare, true, locator);
    }

    /** Returns the column that an expression is, if it is one. */
    @Nullable
    Column column(Expression expression) {
        return bare(expression, harmlessCasts::contains) instanceof Column column
                        && column.getArrayConstructor() == null
                ? column
                : null;
    }

    /** Returns a column's name, or one that no column has if it is subscripted. */
    static String nameOf(Column column) {
        return column.getArrayConstructor() == null ? Scope.identifier(column.getColumnName()) : "";
    }

    /** Removes brackets, and the casts to types that pass the test. */
    static Expression bare(Expression expression, Predicate<String> harmless) {
        if (expression instanceof ParenthesedExpressionList<?> list && list.size() == 1) {
            return bare(list.getFirst(), harmless);
        }
        if (expression instanceof CastExpression cast
                && cast.getColDataType() != null
                && harmless.test(cast.getColDataType()
                        .toString()
                        .replace("\"", "")
                        .replace(" [", "[")
                        .toLowerCase(Locale.ROOT))) {
            return bare(cast.getLeftExpression(), harmless);
        }
        return expression;
    }

    private Proof slot(Expression expression, boolean array, @Nullable Locator locator) {
        if (!hasSlots) {
            return Proof.NONE;
        }
        if (expression instanceof SignedExpression signed
                && signed.getSign() == '-'
                && bare(signed.getExpression(), INTEGER::contains) instanceof LongValue number) {
            return Proof.of(new Slot((int) number.getValue(), true, array, locator));
        }
        if (expression instanceof LongValue number) {
            return Proof.of(new Slot((int) number.getValue(), false, array, locator));
        }
        if (expression instanceof StringValue text && text.getPrefix() == null) {
            return Proof.of(new Slot(Integer.parseInt(text.getValue()), false, array, locator));
        }
        return Proof.NONE;
    }

    private static boolean isLike(String cast, String type) {
        return cast.equals(type)
                || (INTEGER.contains(cast) && INTEGER.contains(type))
                || (TEXT.contains(cast) && TEXT.contains(type));
    }
}
