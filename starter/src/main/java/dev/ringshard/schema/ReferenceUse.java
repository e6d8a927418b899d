package dev.ringshard.schema;

import dev.ringshard.sql.Name;
import org.jspecify.annotations.Nullable;

/** The most that some SQL does to reference tables, and one table that it does that to. */
public record ReferenceUse(Kind kind, Name table) {

    public enum Kind {
        READ,
        /** By LOCK, FOR UPDATE or the like. */
        LOCK,
        WRITE
    }

    static @Nullable ReferenceUse most(@Nullable ReferenceUse one, @Nullable ReferenceUse other) {
        return one == null || (other != null && other.kind.compareTo(one.kind) > 0) ? other : one;
    }
}
