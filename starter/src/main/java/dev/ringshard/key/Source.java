package dev.ringshard.key;

import dev.ringshard.sql.Name;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One item of a FROM list, or the target of a write. */
final class Source {

    /** Null if nothing can refer to it by name. */
    final @Nullable String alias;

    /** Set if it is a sharded table or a view, and has no alias: then its schema may qualify it too. */
    @Nullable
    Name fullName;

    /** Set if it is a sharded table. */
    final Relations.@Nullable Sharded table;

    /** An outer join has merged its columns with others, so a bare name need not mean its value. */
    boolean shadowed;

    private final Function<String, Solver.@Nullable Unknown> columns;

    Source(
            @Nullable String alias,
            Relations.@Nullable Sharded table,
            Function<String, Solver.@Nullable Unknown> columns) {
        this.alias = alias;
        this.table = table;
        this.columns = columns;
    }

    /** Returns a source of which nothing is known. */
    static Source opaque(@Nullable String alias) {
        return new Source(alias, null, name -> null);
    }

    /** Returns a column that may carry a key. It is null unless the source certainly has that column. */
    Solver.@Nullable Unknown column(String name) {
        return columns.apply(name);
    }

    Solver.@Nullable Unknown key() {
        return table == null ? null : column(table.key());
    }

    @Nullable
    Locator locator(String column) {
        return table == null ? null : table.locators().get(column);
    }
}
