package dev.ringshard.fanout;

import dev.ringshard.clause.Phrase;
import dev.ringshard.sql.Word;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Where some SQL will run.
 *
 * @param onShards on each shard that is asked, and not on one server
 * @param resident the sources in scope that are read where they live. The rows of any other must be gathered first
 * @param swaps what stands in place of some phrases, each known by its first word
 */
record Place(boolean onShards, Set<Source> resident, IdentityHashMap<Word, Swap> swaps) {
    record Swap(int words, Supplier<Template> sql) {}

    static Place shards() {
        return new Place(true, Set.of(), new IdentityHashMap<>());
    }

    static Place oneServer() {
        return new Place(false, Set.of(), new IdentityHashMap<>());
    }

    /** Returns the place inside a FROM list, where the sources that are tied to resident ones are resident too. */
    Place within(FromClause from, Set<Source> roots) {
        Set<Source> given = new HashSet<>(resident);
        given.addAll(roots);
        return new Place(onShards, from.tiedTo(given), swaps);
    }

    /** Of two phrases that start together, the longer counts. */
    void swap(Phrase phrase, Supplier<Template> sql) {
        swaps.merge(
                phrase.word(0),
                new Swap(phrase.size(), sql),
                (one, other) -> one.words() >= other.words() ? one : other);
    }
}
