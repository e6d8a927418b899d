package dev.ringshard.fanout;

import static java.util.Objects.requireNonNull;

import dev.ringshard.clause.FromItem;
import dev.ringshard.clause.Phrase;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.key.Relations;
import dev.ringshard.sql.Name;
import dev.ringshard.sql.Unprovable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Resolves one FROM list, and collects what its joins say of its sources. */
final class FromReader {
    private final NameResolver resolver;
    private final Scope scope;
    private final List<Condition> conditions = new ArrayList<>();

    private FromReader(NameResolver resolver, Scope scope) {
        this.resolver = resolver;
        this.scope = scope;
    }

    static FromClause read(NameResolver resolver, Scope scope, List<FromItem> items, Phrase where) {
        FromReader reader = new FromReader(resolver, scope);
        List<Joined> list = new ArrayList<>();
        items.forEach(item -> list.add(reader.item(item, list)));
        Scope inside = scope.seeing(list);
        Expr condition = ExprReader.read(resolver, inside, where);
        reader.conditions.addAll(Condition.allOf(condition, inside.sources()));
        return new FromClause(list, condition, reader.conditions, inside);
    }

    /** {@code earlier} is what only LATERAL and functions can see. */
    private Joined item(FromItem item, List<Joined> earlier) {
        if (item instanceof FromItem.Join join) {
            Joined left = item(join.left(), earlier);
            return join(join, left, item(join.right(), concat(earlier, List.of(left))));
        }
        FromItem.Leaf leaf = (FromItem.Leaf) item;
        Phrase core = leaf.core();
        String alias = leaf.alias() != null
                ? leaf.alias()
                : leaf.kind() == FromItem.Kind.SUBQUERY
                        ? resolver.freshAlias()
                        : core.word(core.endOfName(0)).text();
        Source source = new Source(alias, scope.facts().level);
        source.written = leaf;
        switch (leaf.kind()) {
            case TABLE -> table(source, leaf);
            case SUBQUERY ->
                derive(
                        source,
                        resolver.query(core, (leaf.lateral() ? scope.seeing(earlier) : scope).inner()),
                        leaf.columns());
            case FUNCTION -> {
                source.call = ExprReader.read(resolver, scope.seeing(earlier), core);
                source.open = true;
                leaf.columns().forEach(source::add);
            }
        }
        return source;
    }

    private void table(Source source, FromItem.Leaf leaf) {
        Phrase core = leaf.core();
        Name name = new Name(
                core.size() > 1 ? core.word(core.size() - 3).text() : null,
                core.word(core.size() - 1).text());
        Scope.CommonTable common = name.schema() == null ? scope.commonTable(name.name()) : null;
        if (common != null) {
            List<String> names = concat(
                    leaf.columns(),
                    common.columns().stream().skip(leaf.columns().size()).toList());
            if (common.query() != null) {
                common.query().uses++;
                derive(source, common.query(), names);
            } else {
                source.open = true;
                names.forEach(source::add);
                scope.facts().refer(new Expr.Reference(core, requireNonNull(common.kept()).unknown, false));
            }
            return;
        }
        resolver.noteRelation(name);
        Relations.Relation sharded = resolver.tables.sharded().find(name);
        if (sharded instanceof Relations.View view) {
            derive(source, resolver.view(view, scope.facts().level + 1), leaf.columns());
            scope.facts().usesViews = true;
            return;
        }
        source.location = resolver.tables.locate(name);
        if (source.location == Tables.Location.SHARDS && sharded == null) {
            throw new Unprovable("uses " + name + ", which holds rows of sharded tables on one shard alone");
        }
        scope.facts().usesTables = true;
        scope.facts().usesShards |= source.location == Tables.Location.SHARDS;
        scope.facts().usesHome |= source.location == Tables.Location.HOME;
        List<Tables.Member> members = resolver.tables.columnsOf(name);
        source.open = members.isEmpty();
        for (int i = 0; i < members.size(); i++) {
            Tables.Member member = members.get(i);
            Attribute column =
                    source.add(i < leaf.columns().size() ? leaf.columns().get(i) : member.name());
            column.notNull = member.notNull();
            column.inPrimaryKey = member.inPrimaryKey();
            if (sharded instanceof Relations.Sharded table) {
                column.domain = table.locators().get(member.name());
                if (member.name().equals(table.key())) {
                    column.domain = Attribute.KEY;
                    column.notNull = true;
                    source.key = column;
                    source.table = table.name();
                }
            }
        }
    }

    private void derive(Source source, Query query, List<String> names) {
        scope.facts().include(query.facts);
        source.query = query;
        source.renamed = names;
        source.open = query.open;
        if (query.open && !names.isEmpty()) {
            names.forEach(source::add);
            return;
        }
        boolean spreads = query.spreads();
        for (int i = 0; i < query.outputs.size(); i++) {
            Attribute column = source.add(
                    i < names.size() ? names.get(i) : query.outputs.get(i).name());
            Attribute carrier = spreads ? query.carrier(i) : null;
            if (carrier != null) {
                column.domain = carrier.domain;
                column.notNull = query.keepsTogether(i);
            }
        }
    }

    private Joined join(FromItem.Join join, Joined left, Joined right) {
        Phrase operator = join.operator();
        boolean keepsLeft = operator.has("left") || operator.has("full");
        boolean keepsRight = operator.has("right") || operator.has("full");
        List<Source> both = concat(left.sources(), right.sources());
        List<Source> filtered =
                concat(keepsLeft ? List.of() : left.sources(), keepsRight ? List.of() : right.sources());
        Expr on = ExprReader.read(resolver, scope.seeing(List.of(left, right)), join.on());
        conditions.addAll(Condition.allOf(on, filtered));

        List<String> shared = join.using().names();
        if (operator.has("natural")) {
            if (both.stream().anyMatch(source -> source.open)) {
                throw new Unprovable("has a NATURAL JOIN with columns that routing does not know");
            }
            shared = left.columns().stream()
                    .map(column -> column.name)
                    .filter(name -> column(right, name) != null)
                    .toList();
        }
        List<Attribute> columns = new ArrayList<>();
        List<Attribute> rest = new ArrayList<>(concat(left.columns(), right.columns()));
        for (String name : shared) {
            Attribute one = column(left, name);
            Attribute other = column(right, name);
            if (one != null && other != null) {
                conditions.add(Condition.on(filtered, null, List.of(one, other)));
            }
            Stream.of(one, other).filter(Objects::nonNull).forEach(column -> {
                column.used = true;
                rest.remove(column);
            });
            Attribute merged = keepsLeft && keepsRight ? null : keepsRight ? other : one;
            columns.add(
                    merged != null ? merged : new Attribute(new Source("", scope.facts().level), name, Sql.name(name)));
        }
        columns.addAll(rest);
        left.sources().forEach(source -> source.nullable |= keepsRight);
        right.sources().forEach(source -> source.nullable |= keepsLeft);
        return new Joined.Pair(left, right, join, on, both, columns);
    }

    private static @Nullable Attribute column(Joined side, String name) {
        return side.columns().stream()
                .filter(column -> column.name.equals(name))
                .findFirst()
                .orElse(null);
    }

    private static <T> List<T> concat(List<T> first, List<T> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }
}
