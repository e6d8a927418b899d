package dev.ringshard.key;

import dev.ringshard.ring.KeyFamily;
import dev.ringshard.sql.Name;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the analysis needs to know of the schema. */
public interface Relations {

    KeyFamily family();

    /** Returns null for a name that reaches no sharded table. */
    @Nullable
    Relation find(Name name);

    /** Returns whether a function of this name reaches a sharded table, or may. */
    boolean hidesShardedTables(String function);

    sealed interface Relation {
        Name name();
    }

    /**
     * A sharded table or one of its partitions.
     *
     * @param keyPosition the key's place among the columns, from 0
     * @param keyDefault the SQL that computes the key when an INSERT leaves it out, if any
     * @param identityAlways an INSERT can give the key only by overriding the system value
     * @param locators the columns whose value belongs to one key in the whole cluster
     * @param otherUniques the unique constraints that lack the key
     * @param maySkipRows a trigger can drop an inserted row
     */
    record Sharded(
            Name name,
            String key,
            int keyPosition,
            @Nullable String keyDefault,
            boolean identityAlways,
            Map<String, Locator> locators,
            List<Unique> otherUniques,
            boolean maySkipRows)
            implements Relation {}

    /** {@code generated} are those of its columns that the database fills with new values. */
    record Unique(Name name, List<String> generated) {}

    /** A view that reaches sharded tables. */
    record View(Name name, String definition) implements Relation {}
}
