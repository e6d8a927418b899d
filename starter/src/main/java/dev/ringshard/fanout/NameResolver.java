package dev.ringshard.fanout;

import dev.ringshard.clause.Clauses;
import dev.ringshard.clause.FromItem;
import dev.ringshard.clause.Phrase;
import dev.ringshard.clause.QueryClauses;
import dev.ringshard.clause.SelectItem;
import dev.ringshard.clause.SortItem;
import dev.ringshard.clause.WithClause;
import dev.ringshard.key.Relations;
import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Name;
import dev.ringshard.sql.Unprovable;
import dev.ringshard.sql.Word;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Turns the clauses of one statement into queries whose names are resolved. */
final class NameResolver {
    private static final int MAX_VIEWS = 200;
    private static final Set<String> GROUPING_SETS = Set.of("rollup", "cube", "grouping");

    final Tables tables;

    /** Without it no query spreads, so shards only filter their tables. */
    final boolean pushesDown;

    private final Set<String> relations = new HashSet<>();
    private final Set<String> keptNames = new HashSet<>();
    private int views;
    private int aliases;

    NameResolver(Tables tables, boolean pushesDown) {
        this.tables = tables;
        this.pushesDown = pushesDown;
    }

    Query query(Phrase phrase, Scope scope) {
        return query(phrase, scope, List.of());
    }

    /** {@code labels} are the names of its columns, where PostgreSQL has said what they are. */
    Query query(Phrase phrase, Scope outer, List<String> labels) {
        WithClause with = WithClause.of(phrase);
        List<Query.Kept> kept = new ArrayList<>();
        Scope scope = commonTables(with, outer, kept);
        if (!with.rest().isQuery()) {
            throw new Unprovable("writes inside WITH");
        }
        QueryClauses clauses = QueryClauses.of(with.rest());
        Phrase first = clauses.arms().getFirst();
        Query query;
        if (clauses.arms().size() > 1 || first.isBracket()) {
            query = setOperation(clauses, scope);
        } else if (first.word(0).is("values")) {
            query = new Rows(scope.facts(), clauses, ExprReader.read(this, scope, first.from(1)));
        } else {
            query = block(clauses, scope, labels);
        }
        query.kept.addAll(kept);
        query.recursive = with.recursive();
        tail(query, scope);
        if (query instanceof Block block) {
            block.facts.unsteady |= block.facts.usesTables
                    && (block.isAggregated() || block.hasWindows() || !block.distinctOn.isEmpty());
            if (pushesDown) {
                block.chooseRoot();
            }
        }
        return query;
    }

    /** Returns a scope that has the common tables too. Those that must stay in the WITH clause are added to {@code kept}. */
    Scope commonTables(WithClause with, Scope outer, List<Query.Kept> kept) {
        Map<String, Scope.CommonTable> known = new HashMap<>();
        Scope scope = new Scope(outer, outer.facts(), List.of(), known);
        for (WithClause.Table table : with.recursive() ? with.tables() : List.<WithClause.Table>of()) {
            known.put(table.name(), keep(table, scope));
        }
        for (WithClause.Table table : with.tables()) {
            Query query = query(table.body(), scope.inner());
            if (with.recursive() || query.facts.isCorrelated()) {
                known.put(table.name(), keep(table, scope));
                kept.add(new Query.Kept(table, query));
                scope.facts().include(query.facts);
            } else {
                known.put(table.name(), new Scope.CommonTable(table.columns(), query, null));
            }
        }
        return scope;
    }

    private Scope.CommonTable keep(WithClause.Table table, Scope scope) {
        keptNames.add(table.name());
        requireNoCapture(table.name());
        return new Scope.CommonTable(table.columns(), null, new Source(table.name(), scope.facts().level));
    }

    void noteRelation(Name name) {
        if (name.schema() == null) {
            relations.add(name.name());
            requireNoCapture(name.name());
        }
    }

    /** Views and other common tables are put in where they are used, and there the name could mean the wrong one. */
    private void requireNoCapture(String name) {
        if (relations.contains(name) && keptNames.contains(name)) {
            throw new Unprovable(
                    "uses " + new Name(null, name) + " both as a table and as a recursive or correlated WITH query");
        }
    }

    Query view(Relations.View view, int level) {
        if (++views > MAX_VIEWS) {
            throw Unprovable.overLimit("uses views more than " + MAX_VIEWS + " times");
        }
        return query(Phrase.of(Lexer.withoutParameters(view.definition())), Scope.root(level));
    }

    String freshAlias() {
        return "ringshard_subquery_" + ++aliases;
    }

    Set<Tables.Trait> traitsOf(String function) {
        if (tables.sharded().hidesShardedTables(function)) {
            throw new Unprovable(
                    "calls function " + new Name(null, function) + ", whose use of sharded tables routing cannot see");
        }
        Set<Tables.Trait> traits = tables.traitsOf(function);
        if (traits.contains(Tables.Trait.WRITES)) {
            throw new Unprovable(
                    "calls function " + new Name(null, function) + ", which writes, or depends on one session");
        }
        return traits;
    }

    private Query setOperation(QueryClauses clauses, Scope scope) {
        List<Query> arms = clauses.arms().stream()
                .map(arm -> query(arm.isBracket() ? arm.inside(0) : arm, scope.inner()))
                .toList();
        arms.forEach(arm -> scope.facts().include(arm.facts));
        return new SetOperation(scope.facts(), clauses, arms);
    }

    private Block block(QueryClauses around, Scope outer, List<String> labels) {
        Clauses clauses = Clauses.ofSelect(around.arms().getFirst());
        if (!clauses.get("into").isEmpty()) {
            throw new Unprovable("creates a table with SELECT INTO");
        }
        FromClause from = FromReader.read(this, outer, FromItem.listOf(clauses.get("from")), clauses.get("where"));
        Scope scope = from.scope();
        Block block = new Block(
                outer.facts(),
                around,
                from,
                ExprReader.read(this, scope, clauses.get("having")),
                ExprReader.read(this, scope, clauses.get("window")));
        Phrase select = clauses.get("select");
        for (SelectItem written : SelectItem.listOf(select.from(SelectItem.startOfList(select)))) {
            int place = block.outputs.size();
            Block.Item item =
                    item(written, scope, block.open || place >= labels.size() ? written.name() : labels.get(place));
            block.items.add(item);
            if (item.expr() != null) {
                block.outputs.add(
                        new Query.Output(item.name(), item.expr(), item.expr().attribute()));
            } else {
                starred(written, scope)
                        .forEach(column -> block.outputs.add(new Query.Output(column.name, null, column)));
                block.open |= sourcesOf(written, scope).stream()
                        .anyMatch(source -> source.open || source.level < outer.facts().level);
            }
        }
        block.distinct = select.word(0).is("distinct");
        if (block.distinct && select.word(1).is("on")) {
            select.inside(2).commas().forEach(part -> block.distinctOn.add(pick(part, block, scope)));
        }
        groups(block, clauses.get("group by"));
        return block;
    }

    /** Reads an item of a select list or of RETURNING. */
    Block.Item item(SelectItem written, Scope scope, String name) {
        if (!written.isStar()) {
            return new Block.Item(written, ExprReader.read(this, scope, written.expression()), name);
        }
        for (Source source : sourcesOf(written, scope)) {
            source.columns.forEach(column -> column.used = true);
            scope.facts().refer(new Expr.Reference(written.expression(), source.unknown, false));
        }
        return new Block.Item(written, null, name);
    }

    private static List<Source> sourcesOf(SelectItem star, Scope scope) {
        Phrase phrase = star.expression();
        if (phrase.size() == 1) {
            return scope.sources();
        }
        Source source = phrase.word(0).isName() && phrase.endOfName(0) == phrase.size() - 1
                ? scope.source(phrase.word(phrase.size() - 3).text())
                : null;
        if (source == null) {
            throw new Unprovable("expands a value with .*, which routing does not read");
        }
        return List.of(source);
    }

    private static List<Attribute> starred(SelectItem star, Scope scope) {
        return star.expression().size() == 1
                ? scope.columns()
                : sourcesOf(star, scope).getFirst().columns;
    }

    /** Here a bare name means a source's column before it means an output. */
    private void groups(Block block, Phrase clause) {
        Scope scope = block.from.scope();
        boolean hasMode = clause.word(0).is("distinct") || clause.word(0).is("all");
        block.groupMode = hasMode ? clause.word(0).text() + " " : "";
        for (Phrase part : clause.from(hasMode ? 1 : 0).commas()) {
            Phrase bare = part.bare();
            boolean sourceColumn = bare.size() == 1
                    && bare.word(0).isName()
                    && !scope.named(bare.word(0).text()).isEmpty();
            Query.Pick pick = sourceColumn
                    ? new Query.Pick(part, ExprReader.read(this, scope, part), -1)
                    : pick(part, block, scope);
            block.groups.add(pick);
            Expr named = pick.expr() == null && bare.word(0).isName() ? block.exprOf(pick) : null;
            boolean inDoubt = named != null
                    && named.phrase().size() > 1
                    && scope.sources().stream().anyMatch(source -> source.open)
                    && !named.phrase()
                            .word(named.phrase().size() - 1)
                            .text()
                            .equals(bare.word(0).text());
            boolean sets = (bare.word(0).isAnyOf(GROUPING_SETS)
                            && bare.size() > 1
                            && !bare.word(1).is("."))
                    || (bare.isBracket() && !bare.inside(0).isQuery());
            block.plainGroups &= !inDoubt && !sets && !(block.open && pick.expr() == null);
        }
    }

    private void tail(Query query, Scope outer) {
        QueryClauses clauses = query.clauses;
        Scope scope = query instanceof Block block ? block.from.scope() : outer;
        for (Phrase part : clauses.order()) {
            SortItem item = SortItem.of(part);
            Query.Pick pick = pick(item.expression(), query, scope);
            if (pick.expr() != null && query instanceof SetOperation && !query.open) {
                throw new Unprovable("orders a query in brackets by something other than its columns");
            }
            query.order.add(new Query.Sort(pick, item));
        }
        query.limit = clauses.limit().isEmpty() ? null : ExprReader.read(this, outer, clauses.limit());
        query.offset = clauses.offset().isEmpty() ? null : ExprReader.read(this, outer, clauses.offset());
        query.facts.unsteady |= query.facts.usesTables && query.isLimited();
        query.facts.locks |= !clauses.locking().isEmpty();
    }

    /** A number or a bare name means an output if it can. */
    private Query.Pick pick(Phrase phrase, Query query, Scope scope) {
        Phrase bare = phrase.bare();
        Word word = bare.word(0);
        if (bare.size() == 1 && word.kind() == Word.Kind.NUMBER) {
            if (!word.text().matches("\\d{1,4}")
                    || (!query.open && Integer.parseInt(word.text()) > query.outputs.size())) {
                throw Unprovable.syntax();
            }
            return new Query.Pick(phrase, null, Integer.parseInt(word.text()) - 1);
        }
        for (int i = 0; bare.size() == 1 && word.isName() && i < query.outputs.size(); i++) {
            if (query.outputs.get(i).name().equals(word.text())) {
                return new Query.Pick(phrase, null, i);
            }
        }
        return new Query.Pick(phrase, ExprReader.read(this, scope, phrase), -1);
    }
}
