package dev.ringshard.fanout;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Asks PostgreSQL about SQL without running it, given the values of the statement that is being planned. SQL that it
 * rejects is {@link Unprovable}.
 */
public interface Describer {
    /**
     * The type of one column.
     *
     * @param name the type as SQL, without a length, and with its schema unless it is built in
     * @param pseudo no value of it can be read from text
     * @param fitsArray its values can be the elements of an array with commas between them
     * @param collation SQL, or null if the type has none or it is the default
     */
    record Type(
            String name,
            boolean pseudo,
            boolean fitsArray,
            @Nullable String collation) {}

    Columns columnsOf(Template sql);

    /** {@code width} is the number of the query's columns. */
    List<Type> typesOf(Template query, int width);

    /** Returns whether a parameter is a whole number or NULL. */
    boolean isCount(int parameter);
}
