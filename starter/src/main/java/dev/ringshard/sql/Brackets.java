package dev.ringshard.sql;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** The pairs of brackets in a statement, each known by the index of its opening word. */
public final class Brackets {

    private static final int MAX_DEPTH = 100;
    public static final Set<String> STATEMENTS =
            Set.of("select", "with", "insert", "update", "delete", "merge", "values", "table");

    private static final Set<String> OPENING = Set.of("(", "[", "{");
    private static final Set<String> CLOSING = Set.of(")", "]", "}");

    private final List<Word> words;
    private final int[] closers;
    private final int[] queriesBefore;

    public Brackets(List<Word> words) {

        this.words = words;
        closers = new int[words.size()];
        queriesBefore = new int[words.size() + 1];
        Deque<Integer> open = new ArrayDeque<>();
        int cases = 0;
        for (int i = 0; i < words.size(); i++) {
            Word word = words.get(i);
            queriesBefore[i + 1] = queriesBefore[i]
                    + (word.isAnyOf(STATEMENTS) && !Word.at(words, i + 1).is("time") ? 1 : 0);
            cases += word.is("case") ? 1 : word.is("end") ? -1 : 0;
            if (word.isAnyOf(OPENING)) {
                open.push(i);
            } else if (word.isAnyOf(CLOSING) && !open.isEmpty()) {
                closers[open.pop()] = i;
            }
            if (open.size() + cases > MAX_DEPTH) {
                throw Unprovable.overLimit("is nested more than " + MAX_DEPTH + " deep");
            }
        }
        if (!open.isEmpty()) {
            throw new Unprovable("has a bracket that is not closed");
        }
    }

    public boolean opens(int index) {
        return Word.at(words, index).isAnyOf(OPENING);
    }

    public int closerOf(int bracket) {
        return closers[bracket];
    }

    /** Returns whether a bracket opens here that holds no query. */
    public boolean opensPlain(int index) {
        return Word.at(words, index).isAnyOf(OPENING) && queriesBefore[closers[index]] == queriesBefore[index];
    }

    /** Returns whether a bracket opens here that holds only names, as an INSERT's or an alias's columns are. */
    public boolean opensNames(int index) {
        return Word.at(words, index).is("(")
                && IntStream.range(index + 1, closers[index])
                        .allMatch(i -> (i - index) % 2 == 1
                                ? words.get(i).isName()
                                : words.get(i).is(","));
    }
}
