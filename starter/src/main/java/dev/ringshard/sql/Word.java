package dev.ringshard.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * One token of SQL. Bare words are folded to lower case, and quotes are removed.
 *
 * @param start the offset of its first character
 * @param end the offset after its last
 */
public record Word(Kind kind, String text, int start, int end) {

    private static final Word END = new Word(Kind.SYMBOL, ";", 0, 0);

    private static final Set<String> TIME_UNITS = Set.of("year", "month", "day", "hour", "minute", "second");

    public enum Kind {
        BARE,
        QUOTED,
        STRING,
        NUMBER,
        /** JDBC's question mark. Its text is its index, from 1. */
        PARAMETER,
        /** Punctuation or an operator. */
        SYMBOL
    }

    public boolean isName() {
        return kind == Kind.BARE || kind == Kind.QUOTED;
    }

    public boolean isValue() {
        return kind == Kind.STRING || kind == Kind.NUMBER || kind == Kind.PARAMETER;
    }

    /** Returns whether this can be the field of an interval. */
    public boolean isTimeUnit() {
        return isAnyOf(TIME_UNITS);
    }

    /** Returns whether this is the given keyword or symbol. */
    public boolean is(String keyword) {
        return (kind == Kind.BARE || kind == Kind.SYMBOL) && text.equals(keyword);
    }

    public boolean isAnyOf(Set<String> keywords) {
        return (kind == Kind.BARE || kind == Kind.SYMBOL) && keywords.contains(text);
    }

    /** Returns the index of the first word that is the keyword, or -1. */
    static int indexOf(List<Word> words, String keyword) {
        return IntStream.range(0, words.size())
                .filter(i -> words.get(i).is(keyword))
                .findFirst()
                .orElse(-1);
    }

    /** Splits words at each semicolon. No statement is empty. */
    static List<List<Word>> statements(List<Word> words) {
        List<List<Word>> statements = new ArrayList<>();
        int start = 0;
        for (int i = 0; i <= words.size(); i++) {
            if (at(words, i).is(";")) {
                if (i > start) {
                    statements.add(words.subList(start, i));
                }
                start = i + 1;
            }
        }
        return statements;
    }

    /** Returns the word at an index, or a semicolon outside the list. */
    public static Word at(List<Word> words, int index) {
        return index >= 0 && index < words.size() ? words.get(index) : END;
    }
}
