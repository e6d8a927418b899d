package dev.ringshard.ownership;

import dev.ringshard.ring.Ranges;

/** Ranges that a shard owns, by the move that brought them. Of two for one token, the one planned later is the newer. */
public record Holding(String move, long plannedOn, Ranges ranges) {

    /** SQL that keeps the shard from giving anything up until the transaction ends. */
    public static final String ENTER_GATE = "LOCK TABLE ringshard.gate IN ROW SHARE MODE";

    /** Reads the three fields from one text, with spaces between them. */
    static Holding parse(String text) {
        String[] fields = text.split(" ", 3);
        return new Holding(fields[0], Long.parseLong(fields[1]), Ranges.parse(fields[2]));
    }
}
