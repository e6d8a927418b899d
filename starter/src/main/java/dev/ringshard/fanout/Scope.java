package dev.ringshard.fanout;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The names that one part of a statement can see. {@code facts} are those of the query that it is in. */
record Scope(@Nullable Scope outer, Facts facts, List<Joined> from, Map<String, CommonTable> commonTables) {
    /** One of {@code query} and {@code kept} is set: it is put in wherever it is used, or it stays in its WITH clause. */
    record CommonTable(
            List<String> columns,
            @Nullable Query query,
            @Nullable Source kept) {}

    /** Returns the scope of a statement or a view. */
    static Scope root(int level) {
        return new Scope(null, new Facts(level), List.of(), Map.of());
    }

    /** Returns the scope of a query inside this one. */
    Scope inner() {
        return new Scope(this, new Facts(facts.level + 1), List.of(), Map.of());
    }

    Scope seeing(List<Joined> visible) {
        return new Scope(this, facts, List.copyOf(visible), Map.of());
    }

    @Nullable
    CommonTable commonTable(String name) {
        CommonTable table = commonTables.get(name);
        return table != null || outer == null ? table : outer.commonTable(name);
    }

    List<Source> sources() {
        return from.stream().flatMap(each -> each.sources().stream()).toList();
    }

    List<Attribute> columns() {
        return from.stream().flatMap(each -> each.columns().stream()).toList();
    }

    /** Returns the columns of this level alone that a bare name may mean. */
    List<Attribute> named(String name) {
        return columns().stream().filter(column -> column.name.equals(name)).toList();
    }

    @Nullable
    Source source(String alias) {
        return sources().stream()
                .filter(source -> source.alias.equals(alias))
                .findFirst()
                .orElseGet(() -> outer == null ? null : outer.source(alias));
    }

    /** Returns all that a bare name may mean, the nearest first. */
    List<Attribute> candidates(String name) {
        List<Attribute> found = new ArrayList<>();
        for (Scope scope = this; scope != null; scope = scope.outer) {
            List<Attribute> named = scope.named(name);
            if (!named.isEmpty()) {
                found.addAll(named);
                return found;
            }
            scope.sources().stream()
                    .filter(source -> source.open)
                    .forEach(source -> found.add(source.alias.equals(name) ? source.row : source.unknown));
        }
        Source whole = source(name);
        if (whole != null && !found.contains(whole.row)) {
            found.add(whole.row);
        }
        return found;
    }
}
