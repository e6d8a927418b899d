package dev.ringshard.router;

import dev.ringshard.ring.Range;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** What is known of the key that work runs under. Keys with one token never part, so the token stands for the key. */
public sealed interface Key {

    Key NONE = new None();
    Key ANY = new Any();
    Key ALL = Many.within(Ranges.ALL);

    /** No key was given. */
    record None() implements Key {}

    /** The statement is about no key's rows, so any shard gives the right answer. */
    record Any() implements Key {}

    /** {@code given} is the key itself, for the sample of hot keys alone. Routing's own work on a token has none. */
    record Token(int value, @Nullable Object given) implements Key {

        public Token(int value) {
            this(value, null);
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Token token && value == token.value;
        }

        @Override
        public int hashCode() {
            return value;
        }

        @Override
        public String toString() {
            return "token " + value;
        }
    }

    /**
     * A key that no one chose for this code: that of an entity passed to it, or of the thread that started it. It
     * serves for a statement whose own SQL shows none.
     */
    record Implied(Token token) implements Key {}

    /** The work is about every key in some ranges. If it names keys, the ranges are their tokens. */
    record Many(Ranges ranges, Set<Token> named) implements Key {
        public static Many within(Ranges ranges) {
            return new Many(ranges, Set.of());
        }

        public static Many of(Set<Token> keys) {
            return new Many(
                    new Ranges(keys.stream()
                            .map(key -> new Range(key.value(), key.value()))
                            .toList()),
                    keys);
        }

        public boolean listed() {
            return !named.isEmpty();
        }

        /** Returns whether a shard's other rows can do no harm: there are none, or the statement's own conditions drop them. */
        public boolean coversWholeShards() {
            return listed() || ranges.equals(Ranges.ALL);
        }

        /** Returns the shards that own any of the ranges, by name. */
        public Set<String> ownersOn(Ring ring) {
            if (!listed() && coversWholeShards()) {
                return ring.rangesByShard().keySet();
            }
            Set<String> owners = new TreeSet<>();
            if (listed()) {
                named.forEach(key -> owners.add(ring.ownerOf(key.value())));
            } else {
                ring.rangesByShard().forEach((shard, owned) -> {
                    if (!owned.intersect(ranges).isEmpty()) {
                        owners.add(shard);
                    }
                });
            }
            return owners;
        }
    }

    /**
     * What a thread holds in place of its key while it has chosen between standbys and primaries, so that a statement
     * finds both in one look. It goes no further than the connection.
     */
    record Steered(Key key, boolean toStandbys) implements Key {}

    /** Returns a key as if it had been given outright. */
    static Key firm(Key key) {
        return key instanceof Implied implied ? implied.token() : key;
    }

    /** A key was meant, but there is not exactly one. {@code reason} is a sentence for whoever then needs it. */
    record Unusable(String reason) implements Key {}
}
