package dev.ringshard.key;

import dev.ringshard.jdbc.Sql;
import dev.ringshard.sql.Brackets;
import dev.ringshard.sql.Unprovable;
import dev.ringshard.sql.Word;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Writes the text of a {@link Skeleton}. Nothing that it leaves out or replaces can hold a table to a key. */
final class Simplifier {

    private static final Set<String> SYMBOLS = Set.of(
            "(", ")", "[", "]", ",", ".", ";", ":", "::", "=", "<", ">", "<=", ">=", "<>", "!=", "+", "-", "*", "/",
            "%");
    private static final Set<String> ENDS_OPERAND =
            Set.of(")", "]", "}", "end", "null", "true", "false", "current_date", "current_timestamp", "current_user");

    private static final Set<String> WORD_OPERATORS = Set.of("collate", "overlaps");

    private final List<Word> words;
    private final int[] valuesBefore;
    private final Brackets brackets;
    private int at;

    Simplifier(List<Word> words) {
        this.words = words;
        this.valuesBefore = new int[words.size() + 1];
        for (int i = 0; i < words.size(); i++) {
            valuesBefore[i + 1] = valuesBefore[i] + (words.get(i).isValue() ? 1 : 0);
        }
        this.brackets = new Brackets(words);
    }

    String write() {
        while (Word.at(words, 0).is("explain") && at < words.size() && !word(0).isAnyOf(Brackets.STATEMENTS)) {
            at++;
        }
        StringBuilder text = new StringBuilder();
        for (; at < words.size(); at++) {
            String replacement =
                    word(-1).is(".") ? null : word(0).kind() == Word.Kind.BARE ? replacePhrase() : replaceBrackets();
            text.append(replacement != null ? replacement : spell(word(0)));
            text.append(word(0).is(".") || word(1).is(".") ? "" : " ");
        }
        return text.toString();
    }

    private @Nullable String replaceBrackets() {
        if (word(0).is("{") && brackets.opensPlain(at)) {
            return through(at, "\"escape\"()");
        }
        if (!word(0).is("(") || !brackets.opensPlain(at)) {
            return null;
        }
        boolean afterName = word(-1).isName() && !Keywords.isKeyword(words, at - 1);
        if (brackets.opensNames(at)) {
            boolean assigned = (word(-1).is("set") || word(-1).is(","))
                    && Word.at(words, brackets.closerOf(at) + 1).is("=");
            return assigned ? through(at, "\"columns\"") : null;
        }
        if (afterName && (word(-2).is("::") || word(-2).is("as"))) {
            // A type's length must stay in sight, since a cast to it may change a key. Else these are typed columns.
            return through(at, word(1).isValue() ? "(0)" : "");
        }
        return afterName ? through(at, "(null)") : null;
    }

    private @Nullable String replacePhrase() {
        Word word = word(0);
        boolean afterCall = word(-1).is(")");
        return switch (word.text()) {
            case "select" -> word(1).is("from") || word(1).is(")") ? "select null" : null;
            case "filter" -> afterCall ? withoutBracket(1) : null;
            case "within" -> afterCall ? withoutBracket(2) : null;
            case "over" -> !afterCall ? null : word(1).isName() ? skip(1, "") : withoutBracket(1);
            case "window" -> windows();
            case "tablesample" -> withoutBracket(2);
            case "repeatable" -> afterCall ? withoutBracket(1) : null;
            case "operator" -> brackets.opensPlain(at + 1) ? through(at + 1, "||") : null;
            case "overriding" -> word(2).is("value") ? skip(2, "") : null;
            case "with", "without" -> word(1).is("time") && word(2).is("zone") ? skip(2, "") : null;
            case "at" -> word(1).is("time") && word(2).is("zone") ? skip(2, "||") : null;
            case "not" -> word(1).is("materialized") ? skip(1, "") : null;
            case "materialized", "row" -> word(1).is("(") ? "" : null;
            case "only" -> word(-1).is("rows") || word(-1).is("row") ? null : "";
            case "symmetric" -> "";
            case "do" -> word(-1).is("then") && word(1).is("nothing") ? skip(1, "delete") : null; // In MERGE.
            case "timestamp", "time" -> word(1).is("with") || word(1).is("without") ? word.text() : null;
            default -> word.isAnyOf(WORD_OPERATORS) ? "||" : word.isTimeUnit() && word(-2).is("interval") ? "" : null;
        };
    }

    private @Nullable String windows() {
        String replacement = null;
        while (word(2).is("as") && brackets.opensPlain(at + 3)) {
            replacement = through(at + 3, "");
            if (!word(1).is(",")) {
                break;
            }
            at++;
        }
        return replacement;
    }

    private @Nullable String withoutBracket(int offset) {
        return brackets.opensPlain(at + offset) ? through(at + offset, "") : null;
    }

    private String through(int bracket, String replacement) {
        at = brackets.closerOf(bracket);
        return replacement;
    }

    private String skip(int more, String replacement) {
        at += more;
        return replacement;
    }

    private String spell(Word word) {
        if (word.isValue()) {
            // PostgreSQL joins two strings in a row.
            if (word.kind() == Word.Kind.STRING && word(1).kind() == Word.Kind.STRING) {
                throw Unprovable.syntax();
            }
            return word.kind() == Word.Kind.STRING ? "'" + valuesBefore[at] + "'" : String.valueOf(valuesBefore[at]);
        }
        if (word.isName()) {
            return Keywords.isKeyword(words, at) ? word.text() : Sql.name(word.text());
        }
        if (word.isAnyOf(SYMBOLS)) {
            return word.text();
        }
        // A plus sign stands for any prefix operator: no key is ever read through one.
        Word before = word(-1);
        return before.isValue()
                        || before.isAnyOf(ENDS_OPERAND)
                        || (before.isName() && !Keywords.isKeyword(words, at - 1))
                ? "||"
                : "+";
    }

    private Word word(int offset) {
        return Word.at(words, at + offset);
    }
}
