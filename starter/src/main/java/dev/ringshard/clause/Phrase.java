package dev.ringshard.clause;

import dev.ringshard.sql.Brackets;
import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Word;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;

/** Consecutive words of one text of SQL. An index counts from the phrase's first word. */
public final class Phrase {
    private static final Set<String> AFTER_QUERY =
            Set.of("union", "intersect", "except", "order", "limit", "offset", "fetch", "for");

    private final String text;
    private final List<Word> words;
    private final Brackets brackets;
    private final int from;
    private final int to;

    private Phrase(String text, List<Word> words, Brackets brackets, int from, int to) {
        this.text = text;
        this.words = words;
        this.brackets = brackets;
        this.from = from;
        this.to = to;
    }

    /** Returns the words of a statement, without the semicolons at its end. */
    public static Phrase of(String sql) {
        return of(sql, Lexer.split(sql));
    }

    public static Phrase of(String sql, List<Word> words) {
        int end = words.size();
        while (end > 0 && words.get(end - 1).is(";")) {
            end--;
        }
        return new Phrase(sql, words, new Brackets(words), 0, end);
    }

    public int size() {
        return to - from;
    }

    public boolean isEmpty() {
        return to == from;
    }

    /** Returns a semicolon for an index outside the phrase. */
    public Word word(int index) {
        return Word.at(words, index >= 0 && index < size() ? from + index : -1);
    }

    /** Returns the words from {@code start} up to {@code end}, as far as the phrase has them. */
    public Phrase sub(int start, int end) {
        int last = Math.min(end, size());
        return new Phrase(text, words, brackets, from + Math.min(start, last), from + last);
    }

    public Phrase from(int start) {
        return sub(start, size());
    }

    /** Returns the index after a word, or after the bracket that it opens. */
    public int next(int index) {
        return index < size() && brackets.opens(from + index) ? brackets.closerOf(from + index) + 1 - from : index + 1;
    }

    /** Returns what is inside the bracket that opens at an index. */
    public Phrase inside(int index) {
        return sub(index + 1, next(index) - 1);
    }

    /** Returns the first index outside brackets that passes the test, or else the size. */
    public int find(int start, IntPredicate test) {
        int index = start;
        while (index < size() && !test.test(index)) {
            index = next(index);
        }
        return Math.min(index, size());
    }

    public int find(String keyword) {
        return find(0, i -> isKeyword(i, keyword));
    }

    public boolean has(String keyword) {
        return find(keyword) < size();
    }

    /** After a dot or AS even a reserved word is a name, and the FROM of IS DISTINCT FROM starts no clause. */
    public boolean isKeyword(int index, String keyword) {
        boolean afterAs = word(index - 1).is("as")
                && !word(index - 2).is(".")
                && !word(index - 2).is("as");
        boolean compares = word(index - 1).is("distinct")
                && (word(index - 2).is("is") || word(index - 2).is("not"));
        return word(index).is(keyword) && !word(index - 1).is(".") && !afterAs && !compares;
    }

    /** Splits at the commas outside brackets. An empty phrase has no parts. */
    public List<Phrase> commas() {
        List<Phrase> parts = new ArrayList<>();
        for (int start = 0; start < size(); ) {
            int end = find(start, i -> word(i).is(","));
            parts.add(sub(start, end));
            start = end + 1;
        }
        return parts;
    }

    /** Returns the first word of each part of a list, such as a list of columns. */
    public List<String> names() {
        return commas().stream().map(part -> part.word(0).text()).toList();
    }

    public boolean isBracket() {
        return word(0).is("(") && next(0) == size();
    }

    /** Removes the brackets around an expression. Those of a subquery or a row stay. */
    public Phrase bare() {
        return isBracket() && !inside(0).isQuery() && inside(0).commas().size() == 1
                ? inside(0).bare()
                : this;
    }

    public boolean isQuery() {
        if (word(0).is("(")) {
            return (isBracket() || word(next(0)).isAnyOf(AFTER_QUERY))
                    && inside(0).isQuery();
        }
        return word(0).is("select")
                || word(0).is("with")
                || word(0).is("table")
                || (word(0).is("values") && word(1).is("("));
    }

    /** Returns the index of the last part of the dotted name that starts at an index. That may be a star. */
    public int endOfName(int index) {
        int last = index;
        while (word(last + 1).is(".")
                && (word(last + 2).isName() || word(last + 2).is("*"))) {
            last += 2;
        }
        return last;
    }

    /** Both must be of one text. */
    public boolean contains(Phrase other) {
        return other.from >= from && other.to <= to;
    }

    /** Returns where another phrase of the same text starts. */
    public int indexOf(Phrase other) {
        return other.from - from;
    }

    /** Returns the text between two character offsets, as words give them. */
    public String text(int start, int end) {
        return text.substring(start, end);
    }

    public String sql() {
        return isEmpty() ? "" : text(word(0).start(), word(size() - 1).end());
    }
}
