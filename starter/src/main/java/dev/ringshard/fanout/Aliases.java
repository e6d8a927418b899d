package dev.ringshard.fanout;

import java.util.List;
import java.util.stream.IntStream;

/** The names that a plan gives to rows whose own names it cannot rely on. */
public final class Aliases {
    static final String ROWS = "ringshard_rows";

    private Aliases() {}

    /** Returns c0, c1 and so on. */
    static List<String> columns(int width) {
        return IntStream.range(0, width).mapToObj(place -> "c" + place).toList();
    }

    /** Returns {@link #columns} with commas between them. */
    public static String columnList(int width) {
        return String.join(", ", columns(width));
    }
}
