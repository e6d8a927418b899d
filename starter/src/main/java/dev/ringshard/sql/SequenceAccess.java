package dev.ringshard.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One use of a sequence in some SQL.
 *
 * @param target the sequence, or the table that {@code pg_get_serial_sequence} is given. Null if it is computed
 */
public record SequenceAccess(Kind kind, @Nullable Name target) {

    public enum Kind {
        NEXTVAL,
        SETVAL,
        ALTER
    }

    static final String SERIAL_FUNCTION = "pg_get_serial_sequence";
    private static final Set<String> AFTER_ARGUMENT = Set.of(")", ",", "::");

    static List<SequenceAccess> findAll(List<Word> words) {
        List<SequenceAccess> found = new ArrayList<>();
        for (int i = 0; i < words.size(); i++) {
            Word word = words.get(i);
            Word next = Word.at(words, i + 1);
            if (next.is("(") && word.isName() && word.text().equals("nextval")) {
                found.add(new SequenceAccess(Kind.NEXTVAL, parseArgument(words, i + 2)));
            } else if (next.is("(") && word.isName() && word.text().equals("setval")) {
                found.add(new SequenceAccess(Kind.SETVAL, parseArgument(words, i + 2)));
            } else if (word.is("alter") && next.is("sequence")) {
                found.add(new SequenceAccess(
                        Kind.ALTER,
                        Name.parseAt(words, i + (Word.at(words, i + 2).is("if") ? 4 : 2))));
            }
        }
        return found;
    }

    private static @Nullable Name parseArgument(List<Word> words, int start) {
        int index = Word.at(words, start).is("pg_catalog") ? start + 2 : start;
        index += Word.at(words, index).is(SERIAL_FUNCTION) ? 2 : 0;
        Word argument = Word.at(words, index);
        return argument.kind() == Word.Kind.STRING && Word.at(words, index + 1).isAnyOf(AFTER_ARGUMENT)
                ? Name.parse(argument.text()).orElse(null)
                : null;
    }
}
