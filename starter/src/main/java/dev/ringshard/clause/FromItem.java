package dev.ringshard.clause;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** One item of a FROM list. */
public sealed interface FromItem {
    /**
     * A table, a subquery or a function.
     *
     * @param whole all its words
     * @param core the table's name, the inside of the subquery's brackets, or the function's call
     * @param columns the names that its alias gives to its first columns
     */
    record Leaf(
            Kind kind,
            Phrase whole,
            Phrase core,
            boolean lateral,
            @Nullable String alias,
            List<String> columns) implements FromItem {}

    /** {@code operator} is all the words up to JOIN, and {@code using} the list inside its brackets. */
    record Join(FromItem left, Phrase operator, FromItem right, Phrase on, Phrase using) implements FromItem {}

    enum Kind {
        TABLE,
        SUBQUERY,
        FUNCTION
    }

    static List<FromItem> listOf(Phrase list) {
        return list.commas().stream().map(item -> new FromParser(item).all()).toList();
    }
}
