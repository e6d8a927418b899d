package dev.ringshard.fanout;

import dev.ringshard.clause.FromItem;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.sql.Name;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A table, a subquery or a function in a FROM list, or the target of a write. */
final class Source implements Joined {
    final String alias;

    /** How many queries enclose it. */
    final int level;

    final List<Attribute> columns = new ArrayList<>();

    /** Stands for its row as one value. */
    final Attribute row;

    /** Stands for any column that it has beside {@link #columns}. */
    final Attribute unknown;

    /** Null for a common table that stays in its WITH clause, and for a column that a FULL JOIN has merged. */
    FromItem.@Nullable Leaf written;

    /** Set for a table. */
    Tables.@Nullable Location location;

    /** Set for a sharded table. */
    @Nullable
    Attribute key;

    /** Set for a sharded table. */
    @Nullable
    Name table;

    /** Set for a subquery, a view or a common table. */
    @Nullable
    Query query;

    /** The names that aliases give to the query's first columns. */
    List<String> renamed = List.of();

    /** Set for a function. */
    @Nullable
    Expr call;

    /** It may have columns beside {@link #columns}. */
    boolean open;

    /** An outer join may give rows without it. */
    boolean nullable;

    Source(String alias, int level) {
        this.alias = alias;
        this.level = level;
        this.row = new Attribute(this, alias, Sql.name(alias));
        this.unknown = new Attribute(this, "", null);
    }

    Attribute add(String name) {
        Attribute column = outside(name);
        columns.add(column);
        return column;
    }

    /** Returns a column that no star includes. */
    Attribute outside(String name) {
        return new Attribute(this, name, Sql.name(alias, name));
    }

    /** Returns whether its rows are those that each shard gives for it, put together. */
    boolean spreads() {
        return location == Tables.Location.SHARDS || (query != null && query.spreads());
    }

    @Override
    public List<Source> sources() {
        return List.of(this);
    }

    @Override
    public List<Attribute> columns() {
        return columns;
    }
}
