package dev.ringshard.key;

import dev.ringshard.sql.Unprovable;
import dev.ringshard.sql.Word;
import java.math.BigDecimal;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A value of a {@link Skeleton}, by its number, and how the statement uses it. */
record Slot(
        int index, boolean negated, boolean array, @Nullable Locator locator) {

    private static final Pattern PLAIN_NUMBER = Pattern.compile("\\d{1,40}(\\.\\d{0,40})?");

    /** Returns the term that this is in one statement. */
    Route.Term in(List<Word> values) {
        Word value = values.get(index);
        boolean number = value.kind() == Word.Kind.NUMBER;
        if ((negated && !number)
                || (array && value.kind() != Word.Kind.PARAMETER)
                || value.text().indexOf('\\') >= 0) {
            throw new Unprovable(
                    "spells its key in a way that routing does not read: with a backslash, a sign before a parameter, or as an array's text");
        }
        if (value.kind() == Word.Kind.PARAMETER) {
            return new Route.Term(Integer.parseInt(value.text()), null, value.start(), value.end(), array, locator);
        }
        if (!number) {
            return new Route.Term(0, value.text(), value.start(), value.end(), false, locator);
        }
        if (!PLAIN_NUMBER.matcher(value.text()).matches()) {
            throw new Unprovable("spells its key as a number that is not plain digits");
        }
        BigDecimal literal = new BigDecimal(value.text());
        return new Route.Term(0, negated ? literal.negate() : literal, value.start(), value.end(), false, locator);
    }
}
