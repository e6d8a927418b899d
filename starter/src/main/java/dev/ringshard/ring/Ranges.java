package dev.ringshard.ring;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Stream;

/** An immutable set of tokens, held as sorted ranges that neither touch nor overlap. */
public record Ranges(List<Range> list) {

    public static final Ranges NONE = new Ranges(List.of());
    public static final Ranges ALL = new Ranges(List.of(Range.ALL));

    /** Takes ranges in any order, and merges those that touch or overlap. */
    public Ranges {
        List<Range> sorted = new ArrayList<>(list);
        sorted.sort(Comparator.comparingInt(Range::from));
        List<Range> merged = new ArrayList<>(sorted.size());
        for (Range range : sorted) {
            int last = merged.size() - 1;
            if (last >= 0 && range.from() <= merged.get(last).to() + 1L) {
                Range before = merged.get(last);
                merged.set(last, new Range(before.from(), Math.max(before.to(), range.to())));
            } else {
                merged.add(range);
            }
        }
        list = List.copyOf(merged);
    }

    /** Reads the text of an {@code int4multirange} that {@link #toString} once wrote. */
    public static Ranges parse(String multirange) {
        // A pattern takes several times as long, and a shard may have thousands of ranges.
        List<Range> ranges = new ArrayList<>();
        for (int open = multirange.indexOf('['); open >= 0; open = multirange.indexOf('[', open + 1)) {
            int comma = multirange.indexOf(',', open);
            int close = multirange.indexOf(')', comma);
            ranges.add(new Range(
                    Integer.parseInt(multirange, open + 1, comma, 10),
                    close == comma + 1 ? Integer.MAX_VALUE : Integer.parseInt(multirange, comma + 1, close, 10) - 1));
        }
        return new Ranges(ranges);
    }

    public boolean isEmpty() {
        return list.isEmpty();
    }

    public long size() {
        return list.stream().mapToLong(Range::size).sum();
    }

    /** Returns the part of the ring that these ranges cover, from 0 to 1. */
    public double share() {
        return (double) size() / Range.RING_SIZE;
    }

    public boolean contains(int token) {
        int low = 0;
        int high = list.size() - 1;
        while (low <= high) {
            int middle = (low + high) >>> 1;
            Range range = list.get(middle);
            if (token < range.from()) {
                high = middle - 1;
            } else if (token > range.to()) {
                low = middle + 1;
            } else {
                return true;
            }
        }
        return false;
    }

    public Ranges plus(Ranges other) {
        return new Ranges(Stream.concat(list.stream(), other.list.stream()).toList());
    }

    public Ranges minus(Ranges other) {
        return intersect(other.complement());
    }

    public Ranges intersect(Ranges other) {
        if (other.equals(ALL)) {
            return this;
        }
        List<Range> common = new ArrayList<>();
        for (int mine = 0, theirs = 0; mine < list.size() && theirs < other.list.size(); ) {
            Range a = list.get(mine);
            Range b = other.list.get(theirs);
            int from = Math.max(a.from(), b.from());
            int to = Math.min(a.to(), b.to());
            if (from <= to) {
                common.add(new Range(from, to));
            }
            mine += a.to() == to ? 1 : 0;
            theirs += b.to() == to ? 1 : 0;
        }
        return new Ranges(common);
    }

    private Ranges complement() {
        List<Range> gaps = new ArrayList<>();
        long next = Integer.MIN_VALUE;
        for (Range range : list) {
            if (range.from() > next) {
                gaps.add(new Range((int) next, range.from() - 1));
            }
            next = range.to() + 1L;
        }
        if (next <= Integer.MAX_VALUE) {
            gaps.add(new Range((int) next, Integer.MAX_VALUE));
        }
        return new Ranges(gaps);
    }

    /** Returns the text of an array of the tokens at which the set begins and ends, in turn. */
    public String bounds() {
        StringJoiner bounds = new StringJoiner(",", "{", "}");
        for (Range range : list) {
            bounds.add(Integer.toString(range.from()));
            if (range.to() < Integer.MAX_VALUE) {
                bounds.add(Integer.toString(range.to() + 1));
            }
        }
        return bounds.toString();
    }

    /**
     * Returns the SQL condition that a token lies in the set whose {@link #bounds} an expression gives. An array parses
     * several times as fast as a multirange.
     */
    public static String containsSql(String bounds, String token) {
        return "pg_catalog.width_bucket(" + token + ", CAST(" + bounds + " AS pg_catalog.int4[])) & 1 = 1";
    }

    /** Returns the text of the equal {@code int4multirange}. The ring's last bound stays open, or it would overflow. */
    @Override
    public String toString() {
        StringBuilder text = new StringBuilder("{");
        for (Range range : list) {
            text.append(text.length() > 1 ? ",[" : "[").append(range.from()).append(',');
            if (range.to() < Integer.MAX_VALUE) {
                text.append(range.to() + 1);
            }
            text.append(')');
        }
        return text.append('}').toString();
    }
}
