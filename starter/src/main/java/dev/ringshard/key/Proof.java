package dev.ringshard.key;

import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An argument that something takes only the keys of certain slots. */
interface Proof {

    /** Proves nothing. */
    Proof NONE = lookups -> null;

    /** Returns the slots, or null if the argument does not hold yet. {@code lookups} allows slots that need a query. */
    @Nullable
    Set<Slot> slots(boolean lookups);

    static Proof of(Slot slot) {
        return lookups -> slot.locator() == null || lookups ? Set.of(slot) : null;
    }

    /** For a thing that is any one of the parts: each must hold. */
    static Proof all(List<? extends Proof> parts) {
        return lookups -> {
            Set<Slot> union = new LinkedHashSet<>();
            for (Proof part : parts) {
                Set<Slot> slots = part.slots(lookups);
                if (slots == null) {
                    return null;
                }
                union.addAll(slots);
            }
            return union;
        };
    }

    /** For a thing that meets all the parts: one is enough, and the narrowest is best. */
    static Proof any(List<? extends Proof> parts) {
        return lookups -> parts.stream()
                .map(part -> part.slots(lookups))
                .filter(Objects::nonNull)
                .min(Comparator.comparingInt(Set::size))
                .orElse(null);
    }
}
