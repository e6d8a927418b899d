package dev.ringshard.fanout;

import dev.ringshard.clause.Conjuncts;
import dev.ringshard.clause.Phrase;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A part of WHERE or of a join's condition that must hold by itself.
 *
 * @param expr null for a column of USING
 * @param filtered the sources that give no row with values in it unless the condition holds
 * @param reducible those of them whose rows can be dropped beforehand if they fail it
 * @param equated the two columns that it sets equal, or none
 */
record Condition(@Nullable Expr expr, List<Source> filtered, List<Source> reducible, List<Attribute> equated) {
    /** Call it before the join above makes any of {@code filtered} nullable. */
    static Condition on(List<Source> filtered, @Nullable Expr expr, List<Attribute> equated) {
        return new Condition(
                expr,
                filtered,
                filtered.stream().filter(source -> !source.nullable).toList(),
                equated);
    }

    static List<Condition> allOf(Expr condition, List<Source> filtered) {
        return Conjuncts.of(condition.phrase()).stream()
                .map(condition::part)
                .map(part -> on(filtered, part, equatedBy(part)))
                .toList();
    }

    /** Returns the source whose key this holds the given one to, if there is one. */
    @Nullable
    Source partnerOf(Source source) {
        if (equated.isEmpty() || !equated.getFirst().sharesDomainWith(equated.get(1)) || !filtered.contains(source)) {
            return null;
        }
        Source left = equated.getFirst().source;
        Source right = equated.get(1).source;
        return left.equals(right) ? null : left.equals(source) ? right : right.equals(source) ? left : null;
    }

    private static List<Attribute> equatedBy(Expr condition) {
        Phrase phrase = condition.phrase();
        int sign = phrase.find("=");
        Attribute left = condition.part(withoutTextCast(phrase.sub(0, sign))).attribute();
        Attribute right = condition.part(withoutTextCast(phrase.from(sign + 1))).attribute();
        return left == null || right == null ? List.of() : List.of(left, right);
    }

    /** A view's definition has that cast on every varchar. */
    private static Phrase withoutTextCast(Phrase side) {
        int size = side.size();
        return side.word(size - 2).is("::") && side.word(size - 1).is("text") ? side.sub(0, size - 2) : side;
    }
}
