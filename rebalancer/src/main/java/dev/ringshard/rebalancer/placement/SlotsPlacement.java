package dev.ringshard.rebalancer.placement;

import dev.ringshard.SetupException;
import dev.ringshard.ring.Placement;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * An explicit table, as in Redis Cluster. The ring itself is the table, so slots that are not named stay where they are.
 *
 * @param changes entries such as {@code 0-5460=home, 5461=s1}, or nothing
 */
record SlotsPlacement(String changes) implements Placement {

    private static final Pattern ENTRY = Pattern.compile("(\\d{1,5})(?:\\s*-\\s*(\\d{1,5}))?\\s*=\\s*([\\w-]{1,63})");
    private static final String FORM = "Give entries such as \"0-5460=home, 5461=s1\", with slots from 0 to 16383.";
    private static final int RANGES_IN_A_MESSAGE = 10;

    @Override
    public Ring place(Ring current, Map<String, Double> weights) {
        List<String> shards = Weights.equal(Algorithm.SLOTS, weights);
        Draft draft = new Draft(current);
        BitSet named = new BitSet();
        String[] entries = changes.isBlank() ? new String[0] : changes.split(",", -1);
        for (int i = 0; i < entries.length; i++) {
            Matcher entry = ENTRY.matcher(entries[i].strip());
            if (!entry.matches()) {
                throw new SetupException("Entry " + (i + 1) + " of slots cannot be read.", FORM);
            }
            int first = Integer.parseInt(entry.group(1));
            int last = entry.group(2) == null ? first : Integer.parseInt(entry.group(2));
            if (first > last || last >= Slots.COUNT) {
                throw new SetupException("There are no slots " + first + " to " + last + ".", FORM);
            }
            int twice = named.nextSetBit(first);
            if (twice >= 0 && twice <= last) {
                throw new SetupException("Slot " + twice + " is named twice.", "Give each slot one shard.");
            }
            if (!shards.contains(entry.group(3))) {
                throw new SetupException(
                        "Shard " + entry.group(3) + " is unknown, is leaving or has weight 0.",
                        "Give its slots to one of " + String.join(", ", shards) + ".");
            }
            named.set(first, last + 1);
            draft.give(Slots.range(first, last), entry.group(3));
        }
        Ring next = draft.toRing(current.version() + 1);
        requireExactly(shards, next);
        return next;
    }

    private static void requireExactly(List<String> shards, Ring ring) {
        ring.rangesByShard().forEach((shard, owned) -> {
            if (!shards.contains(shard)) {
                throw new SetupException(
                        "Shard " + shard + " is to be emptied, and still has slots " + describe(owned) + ".",
                        "Give them to other shards in slots, or use another placement.");
            }
        });
        for (String shard : shards) {
            if (ring.rangesOf(shard).isEmpty()) {
                throw new SetupException(
                        "Shard " + shard + " would have no slots.", "Give it some in slots, or set its weight to 0.");
            }
        }
    }

    private static String describe(Ranges ranges) {
        return ranges.list().stream()
                        .limit(RANGES_IN_A_MESSAGE)
                        .map(range -> Slots.of(range.from()) + "-" + Slots.of(range.to()))
                        .collect(Collectors.joining(", "))
                + (ranges.list().size() > RANGES_IN_A_MESSAGE ? " and more" : "");
    }
}
