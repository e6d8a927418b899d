package dev.ringshard.rebalancer.placement;

import dev.ringshard.ring.Range;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A ring that is being drawn. A range that is given later replaces whatever was under it. */
final class Draft {

    /** Each owner holds from its token up to the next entry. */
    private final TreeMap<Integer, String> owners = new TreeMap<>();

    /** Starts with one shard owning everything. */
    Draft(String shard) {
        owners.put(Integer.MIN_VALUE, shard);
    }

    Draft(Ring ring) {
        ring.rangesByShard().forEach((shard, owned) -> owned.list().forEach(range -> owners.put(range.from(), shard)));
    }

    String ownerOf(int token) {
        return owners.floorEntry(token).getValue();
    }

    void give(Range range, String shard) {
        if (range.to() < Integer.MAX_VALUE) {
            owners.put(range.to() + 1, ownerOf(range.to() + 1));
        }
        owners.subMap(range.from(), true, range.to(), true).clear();
        owners.put(range.from(), shard);
    }

    Ring toRing(long version) {
        Map<String, List<Range>> owned = new HashMap<>();
        int to = Integer.MAX_VALUE;
        for (Map.Entry<Integer, String> start : owners.descendingMap().entrySet()) {
            owned.computeIfAbsent(start.getValue(), shard -> new ArrayList<>()).add(new Range(start.getKey(), to));
            to = start.getKey() - 1;
        }
        Map<String, Ranges> ranges = new HashMap<>();
        owned.forEach((shard, list) -> ranges.put(shard, new Ranges(list)));
        return new Ring(version, ranges);
    }
}
