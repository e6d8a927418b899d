package dev.ringshard.fanout;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A FROM list with its WHERE. {@code scope} sees its sources. */
record FromClause(List<Joined> list, Expr where, List<Condition> conditions, Scope scope) {
    List<Source> sources() {
        return scope.sources();
    }

    /**
     * Returns the given sources, and those here that conditions hold to one of their keys. Where each of the given ones
     * is read on its own shard, that shard has every row of the others that matters.
     */
    Set<Source> tiedTo(Set<Source> given) {
        Set<Source> tied = new HashSet<>(given);
        for (boolean grew = !given.isEmpty(); grew; ) {
            grew = false;
            for (Condition condition : conditions) {
                for (Attribute column : condition.equated()) {
                    Source partner = condition.partnerOf(column.source);
                    grew |= partner != null && tied.contains(partner) && tied.add(column.source);
                }
            }
        }
        return tied;
    }
}
