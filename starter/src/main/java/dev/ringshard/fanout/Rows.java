package dev.ringshard.fanout;

import dev.ringshard.clause.QueryClauses;
import org.jspecify.annotations.Nullable;

/** A VALUES list. */
final class Rows extends Query {
    final Expr values;

    Rows(Facts facts, QueryClauses clauses, Expr values) {
        super(facts, clauses);
        this.values = values;
        for (int i = 1; i <= values.phrase().inside(0).commas().size(); i++) {
            outputs.add(new Output("column" + i, null, null));
        }
    }

    @Override
    boolean bodySpreads() {
        return false;
    }

    @Override
    @Nullable
    Attribute carrier(int position) {
        return null;
    }

    @Override
    boolean keepsTogether(int position) {
        return false;
    }
}
