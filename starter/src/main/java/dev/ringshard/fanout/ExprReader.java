package dev.ringshard.fanout;

import dev.ringshard.clause.Phrase;
import dev.ringshard.sql.Name;
import dev.ringshard.sql.Unprovable;
import dev.ringshard.sql.Word;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the columns, subqueries and calls in one expression. It needs no grammar, because taking a word for a column
 * that is none only costs an unused column.
 */
final class ExprReader {
    private static final Set<String> RESERVED = Set.of("""
            all and any array as asc case cast collate current_date current_time current_timestamp current_user default desc
            distinct else end false from ilike in is isnull like localtime localtimestamp not notnull null or order
            similar some then to true user using when where with
            """.strip().split("\\s+"));
    private static final Set<String> BEFORE_NO_COLUMN = Set.of(".", "::", "as", "collate");
    private static final Set<String> BEFORE_OPERAND = Set.of(";", "(", ",", "and", "or", "not", "when");
    private static final Set<String> ROW_VERSIONS = Set.of("xmin", "xmax", "cmin", "cmax");
    private static final Set<String> ROW_ADDRESSES = Set.of("ctid", "tableoid");

    private final NameResolver resolver;
    private final Scope scope;
    private final Phrase phrase;
    private final Expr found;

    private ExprReader(NameResolver resolver, Scope scope, Phrase phrase) {
        this.resolver = resolver;
        this.scope = scope;
        this.phrase = phrase;
        this.found = new Expr(
                phrase, new ArrayList<>(), new ArrayList<>(), new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    }

    static Expr read(NameResolver resolver, Scope scope, Phrase phrase) {
        ExprReader reader = new ExprReader(resolver, scope, phrase);
        for (int at = 0; at < phrase.size(); ) {
            at = reader.step(at);
        }
        reader.checkAggregates();
        return reader.found;
    }

    /** Returns the index of the next word to read. */
    private int step(int at) {
        Word word = phrase.word(at);
        if (word.is("(") && phrase.inside(at).isQuery()) {
            subquery(at);
            return phrase.next(at);
        }
        if (!word.isName()) {
            return at + 1;
        }
        if (word.is("over") && phrase.word(at - 1).is(")")) {
            found.windows().add(phrase.sub(at + 1, phrase.next(at + 1)));
            return phrase.word(at + 1).isName() ? at + 2 : at + 1;
        }
        int last = phrase.endOfName(at);
        Word after = phrase.word(last + 1);
        boolean typeName = phrase.word(at - 1).isAnyOf(BEFORE_NO_COLUMN)
                && !phrase.word(at - 2).is(".");
        if (typeName || phrase.word(at - 1).is("::")) {
            return last + 1;
        }
        if (after.is("(")) {
            call(at, last);
        } else if (!(word.isAnyOf(RESERVED) && last == at) && !after.is("=>") && after.kind() != Word.Kind.STRING) {
            if (last == at + 2 && (comparesAddresses(at) || comparesAddresses(at - 4))) {
                address(phrase.sub(at, last + 1));
            } else {
                column(phrase.sub(at, last + 1));
            }
        }
        return last + 1;
    }

    /** Hibernate joins the table that it writes to itself by {@code a.ctid = b.ctid}. */
    private boolean comparesAddresses(int at) {
        return phrase.word(at + 1).is(".")
                && phrase.word(at + 2).is("ctid")
                && phrase.word(at + 3).is("=")
                && phrase.word(at + 5).is(".")
                && phrase.word(at + 6).is("ctid");
    }

    /** It ties two uses of one table together. Gathered rows have no such column, so PostgreSQL rejects any plan that would need it. */
    private void address(Phrase name) {
        Source source = scope.source(name.word(0).text());
        if (source == null || source.table == null) {
            column(name);
            return;
        }
        Attribute address = source.outside("ctid");
        address.domain = source.table;
        refer(name, address, true);
    }

    private void column(Phrase name) {
        Word last = name.word(name.size() - 1);
        if (ROW_ADDRESSES.contains(last.text())) {
            throw new Unprovable("uses " + last.text() + ", which tells rows apart on one shard only");
        }
        if (name.size() == 1) {
            List<Attribute> candidates = scope.candidates(last.text());
            candidates.forEach(candidate -> refer(name, candidate, candidates.size() == 1 && candidate.sql != null));
            return;
        }
        Source source = scope.source(name.word(name.size() - 3).text());
        if (source == null) {
            return; // EXCLUDED, or the like.
        }
        List<Attribute> named = source.columns.stream()
                .filter(column -> column.name.equals(last.text()))
                .toList();
        if (last.is("*")) {
            source.columns.forEach(column -> column.used = true);
            refer(name, source.unknown, false);
        } else if (!named.isEmpty()) {
            refer(name, named.getFirst(), true);
        } else if (source.open) {
            refer(name, source.add(last.text()), true);
        } else if (ROW_VERSIONS.contains(last.text())) {
            refer(name, source.outside(last.text()), true);
        } else {
            throw new Unprovable("uses " + last.text() + " of " + source.alias + ", which is not one of its columns");
        }
    }

    private void refer(Phrase name, Attribute attribute, boolean certain) {
        if (attribute.equals(attribute.source.row)) {
            attribute.source.columns.forEach(column -> column.used = true);
        }
        Expr.Reference reference = new Expr.Reference(name, attribute, certain);
        found.references().add(reference);
        scope.facts().refer(reference);
    }

    private void call(int first, int last) {
        String function = phrase.word(last).text();
        Set<Tables.Trait> traits = new HashSet<>(resolver.traitsOf(function));
        if (function.equals("nextval")
                && Name.parse(phrase.word(last + 2).text())
                        .filter(name -> resolver.tables.locate(name) != Tables.Location.HOME)
                        .isEmpty()) {
            traits.add(Tables.Trait.NEEDS_HOME);
        }
        int end = phrase.next(last + 1);
        end = phrase.word(end).is("within") ? phrase.next(end + 2) : end;
        end = phrase.word(end).is("filter") && phrase.word(end + 1).is("(") ? phrase.next(end + 1) : end;
        if (traits.contains(Tables.Trait.AGGREGATE) && !phrase.word(end).is("over")) {
            found.aggregates().add(phrase.sub(first, end));
        }
        if (!traits.isEmpty()) {
            found.calls().add(new Expr.Call(phrase.sub(first, last + 1), traits));
        }
        Facts facts = scope.facts();
        facts.isVolatile |= traits.contains(Tables.Trait.VOLATILE);
        facts.callsHome |= traits.contains(Tables.Trait.NEEDS_HOME);
        facts.usesHome |= facts.callsHome;
    }

    private void subquery(int bracket) {
        Query query = resolver.query(phrase.inside(bracket), scope.inner());
        scope.facts().include(query.facts);
        found.references().addAll(query.facts.outward);
        Word before = phrase.word(bracket - 1);
        boolean any = (before.is("any") || before.is("some"))
                && phrase.word(bracket - 2).is("=");
        Expr.Use use =
                before.is("exists") ? Expr.Use.EXISTENCE : any || before.is("in") ? Expr.Use.MEMBERSHIP : Expr.Use.ROWS;
        int operator = any || phrase.word(bracket - 2).is("not") ? bracket - 2 : bracket - 1;
        found.subqueries()
                .add(new Expr.Subquery(
                        phrase.inside(bracket),
                        query,
                        use,
                        use == Expr.Use.MEMBERSHIP ? operandBefore(operator) : List.of()));
    }

    /** Returns the columns of an operand that is a column or a row, and that no tighter operator has a claim on. */
    private List<@Nullable Attribute> operandBefore(int end) {
        int start = end - 1;
        if (phrase.word(start).is(")")) {
            while (start > 0 && !(phrase.word(start).is("(") && phrase.next(start) == end)) {
                start--;
            }
        }
        while (phrase.word(start - 1).is(".")) {
            start -= 2;
        }
        List<@Nullable Attribute> columns = new ArrayList<>();
        if (start >= 0 && phrase.word(start - 1).isAnyOf(BEFORE_OPERAND)) {
            Phrase operand = phrase.sub(start, end);
            (operand.isBracket() ? operand.inside(0).commas() : List.of(operand))
                    .forEach(part -> columns.add(found.part(part).attribute()));
        }
        return columns;
    }

    /** An aggregate of an outer query's columns belongs to that query, which would pass for one without aggregates. */
    private void checkAggregates() {
        for (Phrase call : found.aggregates()) {
            List<Expr.Reference> references = found.part(call).references();
            if (resolver.pushesDown
                    && !references.isEmpty()
                    && references.stream()
                            .noneMatch(each -> each.certain() && each.attribute().source.level == scope.facts().level)
                    && references.stream().anyMatch(each -> each.attribute().source.level < scope.facts().level)) {
                throw new Unprovable("aggregates an outer query's rows inside a subquery");
            }
        }
    }
}
