package dev.ringshard.fanout;

import dev.ringshard.key.Relations;
import dev.ringshard.sql.Name;
import java.util.List;
import java.util.Set;

/** What planning needs to know of the schema. */
public interface Tables {
    /** Where a relation's rows are. */
    enum Location {
        SHARDS,
        HOME,
        EVERYWHERE
    }

    /** What it takes to call a function. An overloaded name has the traits of all its forms. */
    enum Trait {
        AGGREGATE,
        VOLATILE,
        RETURNS_SET,
        /** It is not only PostgreSQL's own. */
        REDEFINED,
        NEEDS_HOME,
        WRITES
    }

    record Member(String name, boolean notNull, boolean inPrimaryKey, boolean generated) {}

    Relations sharded();

    /** A name that the application's schema lacks, such as a temporary table's, is on home. */
    Location locate(Name relation);

    /** Returns the columns in their order, or none if the relation is not known. */
    List<Member> columnsOf(Name relation);

    Set<Trait> traitsOf(String function);
}
