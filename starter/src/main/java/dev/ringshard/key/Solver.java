package dev.ringshard.key;

import dev.ringshard.sql.Name;
import dev.ringshard.sql.Unprovable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The columns of one statement that may carry a key, and the arguments for each. A column is held to some slots when
 * its rows with any other key could be removed without changing the outcome. Each argument rests only on columns that
 * are held already, so none can be circular.
 */
final class Solver {

    private final List<Unknown> unknowns = new ArrayList<>();
    private final Map<Unknown, Relations.Sharded> required = new LinkedHashMap<>();

    /** One such column. */
    static final class Unknown implements Proof {
        private final List<Proof> arguments = new ArrayList<>();
        private @Nullable Set<Slot> held;

        void isHeldBy(Proof argument) {
            arguments.add(argument);
        }

        @Override
        public @Nullable Set<Slot> slots(boolean lookups) {
            return held;
        }

        private boolean settle(boolean lookups) {
            if (held != null) {
                return false;
            }
            held = Proof.any(arguments).slots(lookups);
            return held != null;
        }
    }

    Unknown unknown() {
        Unknown unknown = new Unknown();
        unknowns.add(unknown);
        return unknown;
    }

    /** Returns the key column of one use of a sharded table, which must come to be held. */
    Unknown keyOf(Relations.Sharded table) {
        Unknown key = unknown();
        required.put(key, table);
        return key;
    }

    /** Returns the slots that hold all the sharded tables. A lookup costs a round trip, so it is the last resort. */
    Set<Slot> solve() {
        boolean progress = true;
        while (progress) {
            progress = false;
            for (Unknown unknown : unknowns) {
                progress |= unknown.settle(false);
            }
            for (int i = 0; !progress && i < unknowns.size(); i++) {
                progress = unknowns.get(i).settle(true);
            }
        }
        Set<Slot> slots = new LinkedHashSet<>();
        required.forEach((key, table) -> {
            if (key.held == null) {
                throw new Unprovable(
                        "does not hold sharded table %s to one value of its key %s, and no shard key is in scope"
                                .formatted(table.name(), new Name(null, table.key())));
            }
            slots.addAll(key.held);
        });
        return slots;
    }
}
