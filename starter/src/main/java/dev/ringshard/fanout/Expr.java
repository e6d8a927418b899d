package dev.ringshard.fanout;

import dev.ringshard.clause.Phrase;
import dev.ringshard.sql.Word;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An expression as it was written, and what was found in it.
 *
 * @param references every name that may be a column, with those in subqueries that lead out of them
 * @param aggregates the calls of aggregates, each with its FILTER and WITHIN GROUP
 * @param windows what follows each OVER
 * @param calls the functions that have a trait
 */
record Expr(
        Phrase phrase,
        List<Reference> references,
        List<Subquery> subqueries,
        List<Phrase> aggregates,
        List<Phrase> windows,
        List<Call> calls) {
    /** Unless {@code certain}, the name may also be a column of a function that is nearer to it. */
    record Reference(Phrase phrase, Attribute attribute, boolean certain) {}

    /** {@code tested} are the columns that IN looks for in its rows, with null for any other value. */
    record Subquery(Phrase phrase, Query query, Use use, List<@Nullable Attribute> tested) {}

    record Call(Phrase phrase, Set<Tables.Trait> traits) {}

    /** How much of a subquery's rows matters. */
    enum Use {
        EXISTENCE,
        MEMBERSHIP,
        ROWS
    }

    Expr part(Phrase part) {
        return new Expr(
                part,
                references.stream().filter(each -> part.contains(each.phrase())).toList(),
                subqueries.stream().filter(each -> part.contains(each.phrase())).toList(),
                aggregates.stream().filter(part::contains).toList(),
                windows.stream().filter(part::contains).toList(),
                calls.stream().filter(each -> part.contains(each.phrase())).toList());
    }

    boolean isEmpty() {
        return phrase.isEmpty();
    }

    /** Returns the column that it is, if it is nothing else. */
    @Nullable
    Attribute attribute() {
        Reference only = references.size() == 1 ? references.getFirst() : null;
        return only != null
                        && only.certain()
                        && only.phrase().size() == phrase.bare().size()
                ? only.attribute()
                : null;
    }

    boolean has(Tables.Trait trait) {
        return calls.stream().anyMatch(call -> call.traits().contains(trait));
    }

    /** Returns whether it gives the same for the same row, however often and wherever it is evaluated. */
    boolean isRepeatable() {
        return subqueries.isEmpty() && !has(Tables.Trait.VOLATILE) && !has(Tables.Trait.NEEDS_HOME);
    }

    /** Returns the references that no aggregate's call holds. */
    List<Reference> outsideAggregates() {
        return references.stream()
                .filter(each -> aggregates.stream().noneMatch(call -> call.contains(each.phrase())))
                .toList();
    }

    /** Returns what two spellings of one expression have in common. */
    List<Object> meaning() {
        Phrase bare = phrase.bare();
        Map<Integer, Reference> starts = new HashMap<>();
        references.stream().filter(Reference::certain).forEach(each -> starts.put(bare.indexOf(each.phrase()), each));
        List<Object> tokens = new ArrayList<>();
        for (int i = 0; i < bare.size(); ) {
            Reference reference = starts.get(i);
            Word word = bare.word(i);
            // E'' and '' read alike but for their escapes.
            tokens.add(
                    reference != null
                            ? reference.attribute()
                            : List.of(
                                    word.kind(),
                                    word.kind() == Word.Kind.STRING
                                            ? bare.sub(i, i + 1).sql()
                                            : word.text()));
            i += reference != null ? reference.phrase().size() : 1;
        }
        return tokens;
    }
}
