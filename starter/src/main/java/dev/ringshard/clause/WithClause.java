package dev.ringshard.clause;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The common tables before a statement, and the statement after them. */
public record WithClause(List<Table> tables, boolean recursive, Phrase rest) {
    private static final Set<String> STARTS_STATEMENT =
            Set.of("select", "insert", "update", "delete", "merge", "values", "table");

    /** {@code suffix} holds its SEARCH and CYCLE clauses. */
    public record Table(String name, List<String> columns, Phrase body, Phrase suffix) {}

    public static WithClause of(Phrase statement) {
        if (!statement.word(0).is("with")) {
            return new WithClause(List.of(), false, statement);
        }
        boolean recursive = statement.word(1).is("recursive");
        List<Table> tables = new ArrayList<>();
        int at = recursive ? 1 : 0;
        do {
            int name = at + 1;
            int as = statement.find(name + 1, i -> statement.word(i).is("as"));
            int body = statement.find(as, i -> statement.word(i).is("("));
            int after = statement.next(body);
            at = statement.word(after).is("search") || statement.word(after).is("cycle")
                    ? endOfSuffix(statement, after)
                    : after;
            tables.add(new Table(
                    statement.word(name).text(),
                    as > name + 1 ? statement.inside(name + 1).names() : List.of(),
                    statement.inside(body),
                    statement.sub(after, at)));
        } while (statement.word(at).is(","));
        return new WithClause(tables, recursive, statement.from(at));
    }

    /** Those clauses have commas of their own, but none that AS follows. */
    private static int endOfSuffix(Phrase statement, int start) {
        return statement.find(
                start,
                i -> statement.word(i).isAnyOf(STARTS_STATEMENT)
                        || statement.word(i).is("(")
                        || (statement.word(i).is(",")
                                && (statement.word(i + 2).is("as")
                                        || statement.word(i + 2).is("("))));
    }
}
