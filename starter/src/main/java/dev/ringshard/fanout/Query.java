package dev.ringshard.fanout;

import dev.ringshard.clause.Phrase;
import dev.ringshard.clause.QueryClauses;
import dev.ringshard.clause.SortItem;
import dev.ringshard.clause.WithClause;
import dev.ringshard.sql.Word;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A query with its names resolved. */
abstract sealed class Query permits Block, SetOperation, Rows {
    /**
     * One column of the result.
     *
     * @param expr null if it comes from a star or a set operation
     * @param attribute the column that it passes on as it is, if any
     */
    record Output(
            String name, @Nullable Expr expr, @Nullable Attribute attribute) {}

    /** An item of ORDER BY, GROUP BY or DISTINCT ON. It is an expression, or else it names the output at {@code position}. */
    record Pick(Phrase phrase, @Nullable Expr expr, int position) {}

    record Sort(Pick pick, SortItem written) {}

    /** A common table that stays in its WITH clause, since it is recursive or refers to an outer query. */
    record Kept(WithClause.Table written, Query query) {}

    final Facts facts;
    final QueryClauses clauses;
    final List<Output> outputs = new ArrayList<>();
    final List<Sort> order = new ArrayList<>();
    final List<Kept> kept = new ArrayList<>();
    boolean recursive;

    /** A star gives it columns beside {@link #outputs}, so their places are not known. */
    boolean open;

    @Nullable
    Expr limit;

    @Nullable
    Expr offset;

    /** How often it is used as a common table. */
    int uses;

    Query(Facts facts, QueryClauses clauses) {
        this.facts = facts;
        this.clauses = clauses;
    }

    /** Returns whether its rows, before ORDER BY and LIMIT, are those that each shard gives for it, put together. */
    abstract boolean bodySpreads();

    /** Returns the column at a place if the query spreads and rows with one value of it are on one shard. */
    abstract @Nullable Attribute carrier(int position);

    /** Returns whether the column at a place is a carrier that is never NULL. */
    abstract boolean keepsTogether(int position);

    /** Returns whether it has a column whose type depends on where the query stands, as that of a bare NULL does. */
    boolean hasUntypedOutput() {
        return outputs.stream().map(Output::expr).filter(Objects::nonNull).anyMatch(Query::isUntyped);
    }

    static boolean isUntyped(Expr expr) {
        Phrase phrase = expr.phrase().bare();
        return phrase.size() == 1
                && (phrase.word(0).is("null")
                        || phrase.word(0).kind() == Word.Kind.STRING
                        || phrase.word(0).kind() == Word.Kind.PARAMETER);
    }

    boolean isLimited() {
        return limit != null || offset != null;
    }

    /** An ordered subquery does not spread, since what is built on it may rely on its order. */
    final boolean spreads() {
        return order.isEmpty() && !isLimited() && !(uses > 0 && facts.isVolatile) && bodySpreads();
    }
}
