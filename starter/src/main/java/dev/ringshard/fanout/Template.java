package dev.ringshard.fanout;

import dev.ringshard.ring.Ranges;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** SQL with holes, which are filled each time that it runs. Immutable. */
public final class Template {
    /** What a hole stands for. All but {@link Clock} become a parameter. */
    public sealed interface Hole {}

    /** One of the application's parameters. */
    public record Parameter(int index) implements Hole {}

    /** One column of gathered rows, as an array. */
    public record Gathered(Gather gather, int column) implements Hole {}

    /** A condition on the ranges that the shard answers for. Unless {@code always}, it is left out while the shard holds no others. */
    public record Owned(String token, boolean always) implements Hole {}

    /** When the transaction or the statement began. Each server has its own idea of that, so one's serves all. */
    public record Clock(boolean ofStatement) implements Hole {}

    /** The shard's place among those that are asked. */
    public record ShardNumber() implements Hole {}

    /** How many rows of {@code ranking} have the shard's number, or NULL if it is asked alone. */
    public record Quota(Gather ranking) implements Hole {}

    /** How many bytes of rows the shard may send. */
    public record Allowance() implements Hole {}

    static final Template EMPTY = of();

    private final List<Object> pieces;
    private final List<Hole> holes;
    private final boolean readsClock;
    private @Nullable String unfiltered;

    private Template(List<Object> pieces) {
        this.pieces = pieces;
        this.holes = pieces.stream()
                .filter(Hole.class::isInstance)
                .map(Hole.class::cast)
                .toList();
        this.readsClock = holes.stream().anyMatch(Clock.class::isInstance);
    }

    /** Puts templates, holes and plain SQL in a row. */
    public static Template of(Object... parts) {
        List<Object> pieces = new ArrayList<>();
        StringBuilder text = new StringBuilder();
        for (Object part : parts) {
            for (Object piece : part instanceof Template template ? template.pieces : List.of(part)) {
                if (piece instanceof Hole) {
                    pieces.add(text.toString());
                    pieces.add(piece);
                    text.setLength(0);
                } else {
                    text.append(piece);
                }
            }
        }
        pieces.add(text.toString());
        return new Template(pieces);
    }

    static Template join(String separator, List<?> parts) {
        return of(parts.stream()
                .flatMap(part -> Stream.of(separator, part))
                .skip(1)
                .toArray());
    }

    /** Returns a clause, or nothing if it would have no parts. */
    static Template clause(String keyword, List<?> parts) {
        return parts.isEmpty() ? EMPTY : of(" ", keyword, " ", join(", ", parts));
    }

    public List<Hole> holes() {
        return holes;
    }

    /** Returns whether a hole is one of the parameters of {@link #sql}. */
    public static boolean isParameter(Hole hole, boolean filtered) {
        return hole instanceof Owned owned ? filtered || owned.always() : !(hole instanceof Clock);
    }

    /** Returns SQL with every condition, and no parameters. {@code value} gives the SQL for each hole. */
    public String inline(Function<Hole, String> value) {
        return write(true, value);
    }

    /** {@code clock} gives an expression of type timestamptz. */
    public String sql(boolean filtered, Function<Clock, String> clock) {
        Function<Hole, String> value = hole -> hole instanceof Clock time ? clock.apply(time) : "?";
        if (filtered || readsClock) {
            return write(filtered, value);
        }
        String sql = unfiltered;
        if (sql == null) {
            sql = write(false, value);
            unfiltered = sql;
        }
        return sql;
    }

    /** Returns the SQL with the expression that {@code value} gives for each hole. */
    public String write(boolean filtered, Function<Hole, String> value) {
        StringBuilder sql = new StringBuilder();
        for (Object piece : pieces) {
            if (piece instanceof Owned owned) {
                // The planner takes a CASE to match half the rows. A NULL key passes, for the guard to refuse.
                sql.append(
                        isParameter(owned, filtered)
                                ? " AND CASE WHEN NOT " + Ranges.containsSql(value.apply(owned), owned.token())
                                        + " THEN false ELSE true END"
                                : "");
            } else {
                sql.append(piece instanceof Hole hole ? value.apply(hole) : piece);
            }
        }
        return sql.toString();
    }
}
