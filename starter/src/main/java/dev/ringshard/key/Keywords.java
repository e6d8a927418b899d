package dev.ringshard.key;

import dev.ringshard.sql.Brackets;
import dev.ringshard.sql.Word;
import java.util.List;
import java.util.Set;

/** Tells PostgreSQL's keywords from names. Most of its keywords are also good column names, so context decides. */
final class Keywords {

    private static final Set<String> ANYWHERE = Set.of("""
            all and any array as asc between case cast constraint cross current_date current_time current_timestamp
            current_user default delete desc distinct do else end except exists false fetch for from full group having
            ilike in inner insert intersect into is isnull join lateral left like limit merge natural not notnull null
            offset on only or order outer returning right select set similar some table then to true union update using
            values when where with
            """.strip().split("\\s+"));

    private static final Set<String> IN_PAIRS = Set.of("""
            order by, group by, partition by, matched by, by source, by target, nulls first, nulls last, fetch first,
            fetch next, for share, for key, key share, no key, key update, for no, skip locked, update of, share of,
            update nowait, share nowait, on conflict, do nothing, when matched, not matched, with ties, with ordinality,
            with recursive, is unknown, not unknown, double precision, character varying, grouping sets, rows only,
            row only, rows fetch, row fetch, rows with, row with, within group
            """.strip().split(",\\s+"));

    private static final Set<String> AFTER_CALL = Set.of("filter", "over");

    private Keywords() {}

    static boolean isKeyword(List<Word> words, int index) {
        Word word = Word.at(words, index);
        Word before = Word.at(words, index - 1);
        Word after = Word.at(words, index + 1);
        if (word.kind() != Word.Kind.BARE || before.is(".") || after.is(".")) {
            return false;
        }
        if (word.isAnyOf(ANYWHERE)) {
            return !before.is("as") || word.isAnyOf(Brackets.STATEMENTS);
        }
        return IN_PAIRS.contains(before.text() + " " + word.text())
                || IN_PAIRS.contains(word.text() + " " + after.text())
                || after.kind() == Word.Kind.STRING // The type of a literal, or ESCAPE.
                || (word.is("escape") && after.isValue())
                || (word.is("rows") && before.isValue())
                || (word.isAnyOf(AFTER_CALL) && before.is(")") && after.is("("));
    }
}
