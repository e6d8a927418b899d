package dev.ringshard.clause;

import dev.ringshard.sql.Unprovable;
import java.util.List;
import java.util.Set;

/** Reads one item of a FROM list, with its joins. */
final class FromParser {
    private static final int MAX_JOINS = 500;
    private static final Set<String> JOIN_WORDS = Set.of("natural", "cross", "inner", "left", "right", "full", "outer");

    private final Phrase phrase;
    private int at;
    private int joins;

    FromParser(Phrase phrase) {
        this.phrase = phrase;
    }

    FromItem all() {
        FromItem item = joined();
        if (at < phrase.size()) {
            throw Unprovable.syntax();
        }
        return item;
    }

    private FromItem joined() {
        FromItem item = primary(take());
        while (startsJoin(at)) {
            if (++joins > MAX_JOINS) {
                throw Unprovable.overLimit("has more than " + MAX_JOINS + " joins");
            }
            int start = at;
            at = phrase.find(at, i -> phrase.word(i).is("join")) + 1;
            Phrase operator = phrase.sub(start, at);
            Phrase on = phrase.sub(0, 0);
            Phrase using = on;
            boolean conditional = !operator.has("natural") && !operator.has("cross");
            FromItem right = conditional ? joined() : primary(take());
            if (conditional && phrase.word(at++).is("on")) {
                on = take();
            } else if (conditional) {
                using = phrase.inside(at);
                at = phrase.next(at);
            }
            item = new FromItem.Join(item, operator, right, on, using);
        }
        return item;
    }

    /** Takes the words up to the next join or join condition. */
    private Phrase take() {
        int start = at;
        at = phrase.find(at, i -> startsJoin(i) || phrase.isKeyword(i, "on") || phrase.isKeyword(i, "using"));
        return phrase.sub(start, at);
    }

    private boolean startsJoin(int index) {
        int last = index;
        while (phrase.word(last).isAnyOf(JOIN_WORDS)) {
            last++;
        }
        return phrase.word(last).is("join") && !phrase.word(index - 1).is(".");
    }

    private static FromItem primary(Phrase whole) {
        boolean lateral = whole.word(0).is("lateral");
        int start = lateral || whole.word(0).is("only") ? 1 : 0;
        if (whole.word(start).is("(")) {
            if (whole.inside(start).isQuery()) {
                return leaf(FromItem.Kind.SUBQUERY, whole, whole.inside(start), whole.next(start));
            }
            if (!whole.isBracket()) {
                throw new Unprovable("gives an alias to a join in brackets, which routing does not read");
            }
            return new FromParser(whole.inside(0)).all();
        }
        if (!whole.word(start).isName()) {
            throw Unprovable.syntax();
        }
        int end = whole.word(start + 1).is("from") ? start + 2 : whole.endOfName(start) + 1; // ROWS FROM
        if (!whole.word(end).is("(")) {
            return leaf(
                    FromItem.Kind.TABLE,
                    whole,
                    whole.sub(start, end),
                    whole.word(end).is("*") ? end + 1 : end);
        }
        end = whole.next(end);
        return leaf(
                FromItem.Kind.FUNCTION,
                whole,
                whole.sub(start, end),
                whole.word(end).is("with") ? end + 2 : end);
    }

    private static FromItem leaf(FromItem.Kind kind, Phrase whole, Phrase core, int afterCore) {
        int at = whole.word(afterCore).is("as") ? afterCore + 1 : afterCore;
        String alias = whole.word(at).isName() && !whole.word(at).is("tablesample")
                ? whole.word(at++).text()
                : null;
        return new FromItem.Leaf(
                kind,
                whole,
                core,
                whole.word(0).is("lateral"),
                alias,
                whole.word(at).is("(") ? whole.inside(at).names() : List.of());
    }
}
