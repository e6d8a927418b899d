package dev.ringshard.clause;

import dev.ringshard.sql.Word;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * What surrounds the body of a query.
 *
 * @param arms the body's parts between UNION, INTERSECT and EXCEPT
 * @param operators the words between the arms
 * @param limit the count of LIMIT or FETCH. Like the other phrases, it is empty if the clause is missing
 * @param locking the FOR UPDATE clauses and their like
 */
public record QueryClauses(
        List<Phrase> arms,
        List<Phrase> operators,
        List<Phrase> order,
        Phrase limit,
        Phrase offset,
        boolean withTies,
        Phrase locking) {
    private static final Set<String> SET_OPERATORS = Set.of("union", "intersect", "except");
    private static final Set<String> TAIL = Set.of("order", "limit", "offset", "fetch", "for");
    private static final Set<String> ROWS = Set.of("row", "rows");

    /** Reads a query that has no WITH before it. */
    public static QueryClauses of(Phrase query) {
        int end = query.find(0, i -> startsTail(query, i));
        Phrase body = query.sub(0, end);
        List<Phrase> arms = new ArrayList<>();
        List<Phrase> operators = new ArrayList<>();
        for (int start = 0; start < body.size(); ) {
            int operator = body.find(
                    start,
                    i -> body.word(i).isAnyOf(SET_OPERATORS)
                            && body.isKeyword(i, body.word(i).text()));
            arms.add(body.sub(start, operator));
            start = operator
                    + (body.word(operator + 1).is("all")
                                    || body.word(operator + 1).is("distinct")
                            ? 2
                            : 1);
            if (operator < body.size()) {
                operators.add(body.sub(operator, start));
            }
        }

        Phrase none = query.sub(0, 0);
        Phrase order = none;
        Phrase limit = none;
        Phrase offset = none;
        Phrase locking = none;
        boolean withTies = false;
        for (int start = end; start < query.size(); ) {
            boolean locks = query.word(start).is("for");
            int stop = query.find(
                    start + 1,
                    i -> startsTail(query, i) && !(locks && query.word(i).is("for")));
            Phrase clause = query.sub(start, stop);
            switch (clause.word(0).text()) {
                case "order" -> order = clause.from(2);
                case "limit" -> limit = clause.word(1).is("all") ? none : clause.from(1);
                case "offset" ->
                    offset = clause.sub(
                            1, clause.size() - (clause.word(clause.size() - 1).isAnyOf(ROWS) ? 1 : 0));
                case "fetch" -> {
                    withTies = clause.word(clause.size() - 1).is("ties");
                    Phrase count = clause.sub(2, clause.size() - (withTies ? 3 : 2));
                    limit = count.isEmpty() ? Phrase.of("1") : count;
                }
                default -> locking = clause;
            }
            start = stop;
        }
        return new QueryClauses(
                arms,
                operators,
                order.commas(),
                limit,
                offset,
                withTies,
                locking.word(1).is("read") ? none : locking);
    }

    private static boolean startsTail(Phrase query, int index) {
        Word word = query.word(index);
        return word.isAnyOf(TAIL)
                && query.isKeyword(index, word.text())
                && !(word.is("for") && query.word(index + 1).is("(")); // COLLATION FOR
    }
}
