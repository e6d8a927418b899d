package dev.ringshard.fanout;

import dev.ringshard.clause.FromItem;
import java.util.List;

/** A source, or a join of them. */
sealed interface Joined permits Source, Joined.Pair {
    List<Source> sources();

    /** Returns the columns that a star gives, and that a name without a table can mean. */
    List<Attribute> columns();

    record Pair(
            Joined left, Joined right, FromItem.Join written, Expr on, List<Source> sources, List<Attribute> columns)
            implements Joined {}
}
