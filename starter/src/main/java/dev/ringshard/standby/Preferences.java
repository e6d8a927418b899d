package dev.ringshard.standby;

import dev.ringshard.ring.KeyFamily;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A ring of one shard's standbys. A key's preference list is the distinct standbys clockwise from its place, so each key
 * keeps to one cache, and a standby that comes or goes changes only its own keys.
 */
public final class Preferences {

    static final Preferences NONE = new Preferences(List.of());

    private static final int POINTS = 128;

    /** A standby that has been counted as busy with one more statement, and the reading that let it serve. */
    public record Seat(Standby standby, Reading reading) {}

    final List<Standby> standbys;
    private final NavigableMap<Integer, List<Standby>> lists = new TreeMap<>();

    Preferences(List<Standby> standbys) {
        this.standbys = standbys;
        NavigableMap<Integer, Standby> ring = new TreeMap<>();
        for (Standby standby : standbys) {
            for (int point = 0; point < POINTS; point++) {
                ring.put(KeyFamily.TEXT.token(standby.url + "#" + point), standby);
            }
        }
        for (int point : ring.keySet()) {
            lists.put(
                    point,
                    Stream.concat(ring.tailMap(point).values().stream(), ring.values().stream())
                            .distinct()
                            .limit(standbys.size())
                            .toList());
        }
    }

    /** Returns the readings of the standbys that are up and within the limit. */
    public List<Reading> readings() {
        return standbys.stream().map(Standby::reading).filter(Objects::nonNull).toList();
    }

    /** Returns the first standby on a token's list that is fit and not above its bound, or null if none is fit. */
    public @Nullable Seat take(int token, Predicate<Reading> fit) {
        if (lists.isEmpty()) {
            return null;
        }
        // A shard's tokens lie close together, so they are hashed again.
        Map.Entry<Integer, List<Standby>> next = lists.ceilingEntry(KeyFamily.INTEGER.token(token));
        List<Seat> seats = new ArrayList<>();
        int total = 1;
        for (Standby standby : (next != null ? next : lists.firstEntry()).getValue()) {
            Reading reading = standby.reading();
            if (reading != null && fit.test(reading)) {
                seats.add(new Seat(standby, reading));
                total += standby.load.get();
            }
        }
        // A margin of 1/2n is small enough that a hot key reaches even the last of n.
        double bound = Math.ceil((1 + 0.5 / seats.size()) * total / seats.size());
        for (int i = 0; i < seats.size(); i++) {
            Standby standby = seats.get(i).standby();
            if (standby.load.incrementAndGet() <= bound || i == seats.size() - 1) {
                return seats.get(i);
            }
            standby.release();
        }
        return null;
    }
}
