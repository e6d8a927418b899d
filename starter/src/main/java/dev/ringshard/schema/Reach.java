package dev.ringshard.schema;

import dev.ringshard.sql.Command;
import dev.ringshard.sql.LargeObjectUse;
import dev.ringshard.sql.Name;
import dev.ringshard.sql.Ties;
import org.jspecify.annotations.Nullable;

/**
 * The data that some SQL comes to, directly or through views and functions.
 *
 * @param sharded one sharded table that it reaches, if any
 * @param unsharded one unsharded table that it reaches, if any
 * @param reference what it does to reference tables, which are on every shard and so neither of those, if anything
 * @param opaque one thing that it uses whose reach cannot be known, if any
 * @param ambiguous one name in it that means other things under another search path, if any
 * @param setting the longest-lived kind of setting that it changes, if any
 * @param ties what it ties to its transaction's end, also by triggers
 * @param changedSequence describes one sequence that it sets or alters and that is split into blocks, or may be
 * @param largeObjects what it does with large objects, which count as an unsharded table
 */
public record Reach(
        @Nullable Name sharded,
        @Nullable Name unsharded,
        @Nullable ReferenceUse reference,
        @Nullable String opaque,
        @Nullable Name ambiguous,
        @Nullable Command setting,
        boolean writes,
        Ties ties,
        @Nullable String changedSequence,
        LargeObjectUse largeObjects) {

    public static final Reach NOTHING = new Reach(null, null, null, null, null, null, false);
    public static final Reach WRITES = new Reach(null, null, null, null, null, null, true);

    Reach(
            @Nullable Name sharded,
            @Nullable Name unsharded,
            @Nullable ReferenceUse reference,
            @Nullable String opaque,
            @Nullable Name ambiguous,
            @Nullable Command setting,
            boolean writes) {
        this(sharded, unsharded, reference, opaque, ambiguous, setting, writes, Ties.NONE, null, LargeObjectUse.NONE);
    }

    static Reach sharded(Name table) {
        return new Reach(table, null, null, null, null, null, false);
    }

    static Reach unsharded(Name table) {
        return new Reach(null, table, null, null, null, null, false);
    }

    static Reach reference(ReferenceUse.Kind kind, Name table) {
        return new Reach(null, null, new ReferenceUse(kind, table), null, null, null, kind == ReferenceUse.Kind.WRITE);
    }

    static Reach ofLargeObjects(LargeObjectUse use) {
        Name table = new Name("pg_catalog", "pg_largeobject");
        return use == LargeObjectUse.NONE
                ? NOTHING
                : new Reach(null, table, null, null, null, null, use != LargeObjectUse.READ, Ties.NONE, null, use);
    }

    public boolean usesLargeObjects() {
        return largeObjects != LargeObjectUse.NONE;
    }

    static Reach ambiguous(Name name) {
        return new Reach(null, null, null, null, name, null, false);
    }

    public static Reach opaque(String what) {
        return new Reach(null, null, null, what, null, null, true);
    }

    public boolean writesReference() {
        return reference != null && reference.kind() == ReferenceUse.Kind.WRITE;
    }

    Reach withoutReference() {
        return new Reach(
                sharded, unsharded, null, opaque, ambiguous, setting, writes, ties, changedSequence, largeObjects);
    }

    Reach with(Ties found) {
        return new Reach(
                sharded,
                unsharded,
                reference,
                opaque,
                ambiguous,
                setting,
                writes,
                found,
                changedSequence,
                largeObjects);
    }

    Reach withChangedSequence(String description) {
        return new Reach(
                sharded, unsharded, reference, opaque, ambiguous, setting, writes, ties, description, largeObjects);
    }

    public Reach plus(Reach other) {
        return new Reach(
                sharded != null ? sharded : other.sharded,
                unsharded != null ? unsharded : other.unsharded,
                ReferenceUse.most(reference, other.reference),
                opaque != null ? opaque : other.opaque,
                ambiguous != null ? ambiguous : other.ambiguous,
                setting == Command.SESSION_SETTING || other.setting == null ? setting : other.setting,
                writes || other.writes,
                ties.plus(other.ties),
                changedSequence != null ? changedSequence : other.changedSequence,
                largeObjects.plus(other.largeObjects));
    }
}
