package dev.ringshard.key;

import dev.ringshard.sql.Name;
import dev.ringshard.sql.Unprovable;
import java.util.List;
import java.util.Map;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.schema.Table;
import org.jspecify.annotations.Nullable;

/** The names that one part of a statement can see. */
record Scope(@Nullable Scope outer, List<Source> sources, Map<String, Output> commonTables) {

    static final Scope EMPTY = new Scope(null, List.of(), Map.of());

    Scope with(List<Source> visible) {
        return new Scope(this, List.copyOf(visible), Map.of());
    }

    @Nullable
    Output commonTable(String name) {
        Output output = commonTables.get(name);
        return output != null || outer == null ? output : outer.commonTable(name);
    }

    /** Returns the sources of this level that a condition on the column bears on. There are several if it is merged. */
    List<Source> restrictedBy(Column column) {
        if (!isQualified(column)) {
            return sources;
        }
        List<Source> named = named(column.getTable());
        return named.size() > 1 ? List.of() : named;
    }

    /** Returns the sources whose value the column has, if they have it at all. A bare name stays on this level. */
    List<Source> supplying(Column column) {
        if (!isQualified(column)) {
            return sources.stream().filter(source -> !source.shadowed).toList();
        }
        return named(column.getTable()).isEmpty() && outer != null ? outer.supplying(column) : restrictedBy(column);
    }

    List<Source> named(Table qualifier) {
        Name name = nameOf(qualifier);
        return sources.stream()
                .filter(source ->
                        name.schema() == null ? name.name().equals(source.alias) : name.equals(source.fullName))
                .toList();
    }

    static Name nameOf(Table table) {
        return new Name(
                table.getSchemaName() == null ? null : identifier(table.getSchemaName()), identifier(table.getName()));
    }

    /** Returns an identifier of a {@link Skeleton} as PostgreSQL stores it. */
    static String identifier(String spelled) {
        return Name.parse(spelled).orElseThrow(Unprovable::syntax).name();
    }

    private static boolean isQualified(Column column) {
        return column.getTable() != null && column.getTable().getName() != null;
    }
}
