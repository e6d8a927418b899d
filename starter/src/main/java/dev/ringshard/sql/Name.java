package dev.ringshard.sql;

import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The name of a table, view or function, as PostgreSQL stores it. {@code schema} is null if it was left out. */
public record Name(@Nullable String schema, String name) {

    private static final Pattern PLAIN = Pattern.compile("[a-z_][a-z0-9_$]*");

    /** Reads a name spelled as in SQL: folded to lower case unless quoted, with or without a schema. */
    public static Optional<Name> parse(String text) {
        List<Word> words = Lexer.split(text);
        if (words.size() == 1 && words.getFirst().isName()) {
            return Optional.of(new Name(null, words.getFirst().text()));
        }
        if (words.size() == 3
                && words.getFirst().isName()
                && words.get(1).is(".")
                && words.get(2).isName()) {
            return Optional.of(new Name(words.getFirst().text(), words.get(2).text()));
        }
        return Optional.empty();
    }

    /** Reads the name that starts at {@code index}, with or without a schema. Returns null if none does. */
    public static @Nullable Name parseAt(List<Word> words, int index) {
        Word first = Word.at(words, index);
        if (!Word.at(words, index + 1).is(".")) {
            return first.isName() ? new Name(null, first.text()) : null;
        }
        Word second = Word.at(words, index + 2);
        return first.isName() && second.isName() ? new Name(first.text(), second.text()) : null;
    }

    /** Returns whether the two are the same where both have a schema, and otherwise could be. */
    public boolean mayBe(Name other) {
        return name.equals(other.name) && (schema == null || other.schema == null || schema.equals(other.schema));
    }

    /** Returns the name as people write it, for messages. */
    @Override
    public String toString() {
        return (schema == null || schema.equals("public") ? "" : spell(schema) + ".") + spell(name);
    }

    private static String spell(String identifier) {
        return PLAIN.matcher(identifier).matches() ? identifier : '"' + identifier + '"';
    }
}
