package dev.ringshard.key;

import dev.ringshard.sql.Unprovable;
import dev.ringshard.sql.Word;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the analysis found for all the statements that differ only in their literals. */
public final class Verdict {

    private final List<Slot> slots;
    private final @Nullable String reason;

    /** The slots hold every sharded table. */
    Verdict(Set<Slot> slots) {
        this.slots = slots.stream()
                .sorted(Comparator.comparingInt(Slot::index).reversed())
                .toList();
        this.reason = null;
    }

    Verdict(Unprovable failure) {
        this.slots = List.of();
        this.reason = failure.getMessage();
    }

    /** Returns the route of one such statement, given its words. */
    public Route route(List<Word> words) {
        if (reason != null) {
            return new Route.Unknown(reason);
        }
        List<Word> values = words.stream().filter(Word::isValue).toList();
        try {
            return new Route.ByTerms(slots.stream().map(slot -> slot.in(values)).toList());
        } catch (Unprovable e) {
            return new Route.Unknown(String.valueOf(e.getMessage()));
        }
    }
}
