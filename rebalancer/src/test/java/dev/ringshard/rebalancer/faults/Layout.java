package dev.ringshard.rebalancer.faults;

import dev.ringshard.ring.Ring;
import java.util.List;
import java.util.Random;

/** The shards' weights, in eighths of the ring. Those divide it exactly, so a ring tells its layout. */
record Layout(List<Integer> eighths) {

    static final List<String> SHARDS = List.of("home", "s1", "s2");

    private static final int WHOLE = 8;

    /** Returns another layout. It may empty a shard or fill an empty one, in one move or two. */
    Layout next(Random random) {
        int one = random.nextInt(WHOLE + 1);
        int other = random.nextInt(WHOLE + 1);
        Layout next = new Layout(List.of(Math.min(one, other), Math.abs(one - other), WHOLE - Math.max(one, other)));
        return next.equals(this) ? next(random) : next;
    }

    static Layout of(Ring ring) {
        return new Layout(SHARDS.stream()
                .map(shard -> (int) Math.round(ring.rangesOf(shard).share() * WHOLE))
                .toList());
    }

    int weightOf(String shard) {
        return eighths.get(SHARDS.indexOf(shard));
    }

    @Override
    public String toString() {
        return eighths.toString();
    }
}
