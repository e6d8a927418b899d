package dev.ringshard.fanout;

import java.util.ArrayList;
import java.util.List;

/** What a query uses, at any depth. */
final class Facts {
    /** How many queries enclose it. */
    final int level;

    /** Its references to the queries around it. */
    final List<Expr.Reference> outward = new ArrayList<>();

    boolean usesShards;
    boolean usesHome;
    boolean usesTables;
    boolean usesViews;
    boolean callsHome;
    boolean isVolatile;

    /** Two servers with the same rows may give different answers to it. */
    boolean unsteady;

    boolean locks;

    Facts(int level) {
        this.level = level;
    }

    void refer(Expr.Reference reference) {
        reference.attribute().used = true;
        if (reference.attribute().source.level < level) {
            outward.add(reference);
        }
    }

    void include(Facts inner) {
        inner.outward.forEach(this::refer);
        usesShards |= inner.usesShards;
        usesHome |= inner.usesHome;
        usesTables |= inner.usesTables;
        usesViews |= inner.usesViews;
        callsHome |= inner.callsHome;
        isVolatile |= inner.isVolatile;
        unsteady |= inner.unsteady;
        locks |= inner.locks;
    }

    boolean isCorrelated() {
        return !outward.isEmpty();
    }

    /** Returns whether every shard gives the whole of it, and the same. */
    boolean isEverywhere() {
        return !usesShards && !usesHome && !isVolatile && !unsteady;
    }
}
