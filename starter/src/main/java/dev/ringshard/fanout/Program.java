package dev.ringshard.fanout;

import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * How one statement runs across shards. The {@link Gather}s that the ending's SQL uses run before it.
 *
 * @param columns what the statement's columns are on one database
 * @param needsHome what runs on one server must run on home
 * @param locks it locks rows without writing them
 * @param usesViews it holds the definitions of views, which are right under the configured role and search path
 * @param fallback another way to run it, for when this one gathers too much
 * @param latestNanos how long a shard last took for the ending
 */
public record Program(
        Ending ending,
        Columns columns,
        boolean needsHome,
        boolean locks,
        boolean usesViews,
        @Nullable Program fallback,
        AtomicLong latestNanos) {
    Program(
            Ending ending,
            Columns columns,
            boolean needsHome,
            boolean locks,
            boolean usesViews,
            @Nullable Program fallback) {
        this(ending, columns, needsHome, locks, usesViews, fallback, new AtomicLong(Long.MAX_VALUE));
    }

    Program or(Program other) {
        return new Program(ending, columns, needsHome, locks, usesViews, other);
    }

    public sealed interface Ending {
        Template sql();
    }

    /** One server gives the answer. */
    public record Finish(Template sql) implements Ending {}

    /** Each shard gives its part of the answer, and the parts are merged as they arrive. */
    public record Merge(Template sql, List<Order> order, Slice slice, int hiddenColumns) implements Ending {}

    /**
     * Each shard aggregates its own rows, and the router adds up their groups, which saves a round trip. {@code otherwise}
     * runs if that turns out not to be exact, and from then on, as {@code givenUp} remembers. After its
     * {@code parts}, {@code sql} has a column with the bits of each {@link PlainType#FLOAT} part.
     */
    public record Fold(
            Template sql, List<Part> parts, List<Order> order, Slice slice, Program otherwise, AtomicBoolean givenUp)
            implements Ending {
        /** How many groups of each shard the router takes. */
        public static final int MAX_GROUPS = 1000;
    }

    /** One column of a {@link Fold}. Text has no {@code type}, and is only ever tested for equality. */
    public record Part(Role role, @Nullable PlainType type) {}

    public enum Role {
        GROUP,
        /** It follows from the group. */
        DEPENDENT,
        SUM,
        LEAST,
        GREATEST,
        /** The group's place in an order that only PostgreSQL knows. It holds for all if that shard has every group. */
        RANK
    }

    public record Slice(@Nullable Count offset, @Nullable Count limit) {}

    /**
     * Each shard writes its own rows.
     *
     * @param locksRows they may be rows that another writer wants too
     * @param tokens gives the token of each inserted row in turn, if the rows have an order
     */
    public record Write(
            Template sql, boolean locksRows, @Nullable Gather tokens) implements Ending {}

    /** {@code column} counts from 1. */
    public record Order(int column, PlainType type, boolean descends, boolean nullsFirst) {
        public int compare(@Nullable Object left, @Nullable Object right) {
            if (left == null || right == null) {
                return nullsFirst
                        ? Boolean.compare(right == null, left == null)
                        : Boolean.compare(left == null, right == null);
            }
            return descends ? type.compare(right, left) : type.compare(left, right);
        }
    }

    /** Parameter number {@code parameter}, or if that is 0 the literal. */
    public record Count(int parameter, long literal) {}
}
