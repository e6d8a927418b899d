package dev.ringshard.fanout;

import dev.ringshard.clause.Phrase;
import dev.ringshard.sql.Word;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Copies the application's words into a template, with holes for its parameters and for the time. */
final class Copier {
    private static final Set<String> CLOCK_FUNCTIONS = Set.of("now", "transaction_timestamp", "statement_timestamp");
    private static final Map<String, String> CLOCK_KEYWORDS = Map.of(
            "current_timestamp",
            "timestamptz",
            "current_date",
            "date",
            "current_time",
            "timetz",
            "localtimestamp",
            "timestamp",
            "localtime",
            "time");

    private Copier() {}

    static Template copy(Phrase phrase) {
        return copy(phrase, word -> null);
    }

    static Template copy(Phrase phrase, Function<Word, Place.@Nullable Swap> swaps) {
        List<Object> parts = new ArrayList<>();
        int copied = phrase.word(0).start();
        for (int at = 0; at < phrase.size(); ) {
            Word word = phrase.word(at);
            Place.Swap swap = swaps.apply(word);
            swap = swap != null && at + swap.words() <= phrase.size() ? swap : holeAt(phrase, at);
            if (swap != null) {
                parts.add(phrase.text(copied, word.start()));
                parts.add(swap.sql().get());
                copied = phrase.word(at + swap.words() - 1).end();
            }
            at += swap == null ? 1 : swap.words();
        }
        parts.add(phrase.text(copied, phrase.word(phrase.size() - 1).end()));
        return Template.of(parts.toArray());
    }

    /** Returns whether a copy differs from the original in a way that could change its column's name. */
    static boolean readsClock(Phrase phrase) {
        return IntStream.range(0, phrase.size()).anyMatch(at -> clockAt(phrase, at) != null);
    }

    private static Place.@Nullable Swap holeAt(Phrase phrase, int at) {
        Word word = phrase.word(at);
        return word.kind() == Word.Kind.PARAMETER
                ? new Place.Swap(1, () -> Template.of(new Template.Parameter(Integer.parseInt(word.text()))))
                : clockAt(phrase, at);
    }

    private static Place.@Nullable Swap clockAt(Phrase phrase, int at) {
        Word word = phrase.word(at);
        if (word.kind() != Word.Kind.BARE || !phrase.isKeyword(at, word.text())) {
            return null;
        }
        int name = word.is("pg_catalog") ? at + 2 : at;
        if (phrase.word(name).isAnyOf(CLOCK_FUNCTIONS)
                && phrase.word(name + 1).is("(")
                && phrase.word(name + 2).is(")")) {
            return new Place.Swap(
                    name + 3 - at,
                    () -> Template.of(new Template.Clock(phrase.word(name).is("statement_timestamp"))));
        }
        String type = CLOCK_KEYWORDS.get(word.text());
        if (type == null) {
            return null;
        }
        Phrase precision = phrase.sub(at + 1, phrase.word(at + 1).is("(") ? phrase.next(at + 1) : at + 1);
        return new Place.Swap(
                1 + precision.size(),
                () -> Template.of("CAST(", new Template.Clock(false), " AS ", type, precision.sql(), ")"));
    }
}
