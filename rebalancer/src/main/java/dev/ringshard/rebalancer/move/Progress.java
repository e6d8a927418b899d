package dev.ringshard.rebalancer.move;

import dev.ringshard.catalog.Move;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What a job's moves have done and wait for, gathered for the catalog. */
public final class Progress {

    /** {@code rows} and {@code bytes} were copied since the last report. */
    public record Report(
            long rows,
            long bytes,
            double percent,
            double longestPauseMillis,
            @Nullable String waitingFor) {}

    /** Beyond this percentage, a job is cleaning up. */
    public static final double HANDED_OVER_PERCENT = 90;

    private static final double COPY_PART = 0.7;
    private static final double HANDED_OVER_PART = HANDED_OVER_PERCENT / 100;
    private static final double CLEANED_PART = 0.98;

    private static final class Tally {
        double share;
        double estimatedRows;
        double rows;
        double stage;
    }

    private final Map<List<String>, Tally> moves = new HashMap<>();
    private final Map<Object, String> waits = new LinkedHashMap<>();
    private long rows;
    private long bytes;
    private double longestPauseMillis;

    public synchronized void expect(Move move, long estimatedRows) {
        tally(move).estimatedRows = (double) estimatedRows;
    }

    public synchronized void entered(Move move, Move.State state) {
        tally(move).stage = switch (state) {
            case PLANNED, COPYING, CANCELLED, FAILED -> 0;
            case CATCHING_UP -> COPY_PART;
            case VERIFYING -> 0.78;
            case HANDING_OVER -> 0.85;
            case CLEANING_UP -> HANDED_OVER_PART;
            case DONE -> CLEANED_PART;
        };
    }

    /** Says how much of a move's clean-up is done, from 0 to 1. */
    public synchronized void cleaned(Move move, double part) {
        tally(move).stage = HANDED_OVER_PART + part * (CLEANED_PART - HANDED_OVER_PART);
    }

    /** Says what {@code who} waits for, or with null that it waits no more. */
    public synchronized void waiting(Object who, @Nullable String what) {
        if (what == null) {
            waits.remove(who);
        } else {
            waits.put(who, what);
        }
    }

    synchronized void copied(Move move, long moreRows, long moreBytes) {
        tally(move).rows += (double) moreRows;
        rows += moreRows;
        bytes += moreBytes;
    }

    synchronized void paused(double millis) {
        longestPauseMillis = Math.max(longestPauseMillis, millis);
    }

    public synchronized Report report() {
        double total = 0;
        double done = 0;
        for (Tally move : moves.values()) {
            total += move.share;
            done += move.share
                    * Math.max(move.stage, COPY_PART * Math.min(1, move.rows / Math.max(1, move.estimatedRows)));
        }
        Report report = new Report(
                rows,
                bytes,
                total == 0 ? 0 : Math.floor(1000 * done / total) / 10,
                longestPauseMillis,
                waits.isEmpty() ? null : waits.values().stream().distinct().collect(Collectors.joining("; ")));
        rows = 0;
        bytes = 0;
        return report;
    }

    private Tally tally(Move move) {
        // Not by its ranges, which may be thousands, nor by its id, which changes if it starts over.
        return moves.computeIfAbsent(List.of(move.source(), move.target()), pair -> {
            Tally tally = new Tally();
            tally.share = move.ranges().share();
            return tally;
        });
    }
}
