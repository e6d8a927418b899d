package dev.ringshard.fanout;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A column of one source in a FROM list. */
final class Attribute {
    /** The {@link #domain} of a shard key. Any other is the {@link Locator} of a unique column, or the table of a ctid. */
    static final Object KEY = "key";

    final Source source;
    final String name;

    /** How the block that has the source can refer to it, or null if that is not known. */
    final @Nullable String sql;

    /** Two equal values of one domain belong to one shard key. Null if the column says nothing of the key. */
    @Nullable
    Object domain;

    boolean notNull;
    boolean inPrimaryKey;

    /** The statement may read it. */
    boolean used;

    Attribute(Source source, String name, @Nullable String sql) {
        this.source = source;
        this.name = name;
        this.sql = sql;
    }

    boolean sharesDomainWith(Attribute other) {
        return domain != null && domain.equals(other.domain);
    }

    /** Returns whether rows with one value here are all on one shard, given the sources that are read where they live. */
    boolean keepsTogether(Set<Source> resident) {
        return domain != null && notNull && !source.nullable && resident.contains(source);
    }
}
