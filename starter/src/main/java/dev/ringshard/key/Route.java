package dev.ringshard.key;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** How to find the key of one text of SQL, each time that it runs. */
public sealed interface Route {

    /** Every sharded row that matters has one of the terms' keys. If those are all one, the statement has a key. The last in the text comes first. */
    record ByTerms(List<Term> terms) implements Route {
        /** Returns the term if there is one alone, and it is a key itself. */
        public @Nullable Term onlyKey() {
            Term only = terms.size() == 1 ? terms.getFirst() : null;
            return only == null || only.array() || only.locator() != null ? null : only;
        }
    }

    /**
     * An INSERT whose key the database generates. It is computed first, and then the statement is given it.
     *
     * @param generator the SQL expression that computes it
     * @param before the statement's text up to the key's place
     * @param after the rest of its text
     * @param parametersBefore how many parameters {@code before} has
     */
    record Generated(String generator, String before, String after, int parametersBefore) implements Route {}

    /**
     * An INSERT of several rows, each with a key of its own.
     *
     * @param head its text up to the first row
     * @param tail its text after the last
     * @param generates the database generates some of the keys
     * @param conflicts it has ON CONFLICT
     * @param skips it may leave out some rows without an error
     */
    record Rows(Piece head, List<Row> rows, Piece tail, boolean generates, boolean conflicts, boolean skips)
            implements Route {}

    /** A row whose key is a term, or else is computed by {@code generator} and belongs between the two pieces. */
    record Row(Piece before, @Nullable Term key, @Nullable String generator, Piece after) {}

    /** A part of a statement's text, and which of the statement's parameters are in it. */
    record Piece(String sql, int firstParameter, int parameters) {}

    /** {@code reason} completes the sentence "The statement ...". */
    record Unknown(String reason) implements Route {}

    /**
     * A value in the statement: parameter number {@code parameter}, or if that is 0 the literal.
     *
     * @param start its offset in the text
     * @param end the offset after it
     * @param array it is an array of such values
     * @param locator the column that it is a value of, or null if it is a key
     */
    record Term(
            int parameter,
            @Nullable Object literal,
            int start,
            int end,
            boolean array,
            @Nullable Locator locator) {}
}
