package dev.ringshard.clause;

import dev.ringshard.sql.Word;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One item of a select list: an expression or a star, and the alias that it was given. */
public record SelectItem(Phrase expression, @Nullable String alias) {
    /** The words after which a name is an operand. */
    private static final Set<String> OPERATORS = Set.of(
            "and",
            "or",
            "not",
            "is",
            "like",
            "ilike",
            "to",
            "escape",
            "collate",
            "over",
            "from",
            "in",
            "between",
            "at",
            "isnull",
            "notnull",
            "overlaps",
            "similar");

    private static final Set<String> ENDS_EXPRESSION =
            Set.of("end", "isnull", "notnull", "precision", "varying", "normalized");

    private static final Set<String> POSTFIX_SYMBOLS = Set.of("::", ".", "(", "[");

    public static List<SelectItem> listOf(Phrase list) {
        return list.commas().stream().map(SelectItem::of).toList();
    }

    private static SelectItem of(Phrase item) {
        int last = item.size() - 1;
        Word name = item.word(last);
        Word before = item.word(last - 1);
        if (name.isName() && before.is("as") && !item.word(last - 2).is(".")) {
            return new SelectItem(item.sub(0, last - 1), name.text());
        }
        boolean timeZone = (before.is("time") && name.is("zone"))
                || (before.is("zone") && item.word(last - 3).is("at"));
        boolean operandBefore = before.isValue()
                || before.is(")")
                || before.is("]")
                || before.is("}")
                || (before.isName()
                        && (item.word(last - 2).is(".")
                                || !before.isAnyOf(OPERATORS)
                                || before.is("isnull")
                                || before.is("notnull")));
        return name.isName() && operandBefore && !timeZone && !name.isAnyOf(ENDS_EXPRESSION) && !name.isTimeUnit()
                ? new SelectItem(item.sub(0, last), name.text())
                : new SelectItem(item, null);
    }

    public boolean isStar() {
        return expression.word(expression.size() - 1).is("*");
    }

    /** Returns the name that PostgreSQL gives the column. */
    public String name() {
        return alias != null ? alias : Objects.requireNonNullElse(nameOf(expression, true), "?column?");
    }

    /** With {@code weak}, a type or a keyword will do where no column or function gives a name. */
    private static @Nullable String nameOf(Phrase written, boolean weak) {
        Phrase phrase = written.bare();
        Word first = phrase.word(0);
        int end = first.is("case") ? endOfCase(phrase) : first.isName() ? phrase.endOfName(0) + 1 : phrase.next(0);
        if (phrase.find(
                                end,
                                i -> phrase.word(i).isAnyOf(OPERATORS)
                                        ? !phrase.word(i).is("collate")
                                                && !phrase.word(i).is("over")
                                        : phrase.word(i).kind() == Word.Kind.SYMBOL
                                                && !phrase.word(i).isAnyOf(POSTFIX_SYMBOLS))
                        < phrase.size()
                || first.is("not")) {
            return phrase.has("at") ? "timezone" : null;
        }
        String name = null;
        String fallback = null;
        if (first.is("case")) {
            Phrase branches = phrase.sub(1, end - 1);
            name = branches.has("else") && !branches.has("case")
                    ? nameOf(branches.from(branches.find("else") + 1), false)
                    : null;
            fallback = "case";
        } else if (first.is("cast")) {
            Phrase cast = phrase.inside(1);
            name = nameOf(cast.sub(0, cast.find("as")), false);
            fallback = cast.word(cast.find("as") + 1).text();
        } else if (first.is("(") && phrase.word(end).is(".")) {
            name = phrase.word(end + 1).text();
        } else if (first.is("(")) {
            name = phrase.inside(0).isQuery() ? firstColumnOf(phrase.inside(0)) : nameOf(phrase.inside(0), false);
        } else if (first.isName()
                && phrase.word(1).kind() != Word.Kind.STRING
                && !first.is("null")
                && !first.is("true")
                && !first.is("false")) {
            name = first.is("trim") ? "btrim" : phrase.word(end - 1).text();
        }
        for (int i = end; i < phrase.size(); i = phrase.next(i)) {
            fallback = phrase.word(i).is("::") ? phrase.word(i + 1).text() : fallback;
        }
        return name != null || !weak ? name : fallback;
    }

    private static int endOfCase(Phrase phrase) {
        int depth = 0;
        int at = 0;
        do {
            depth += phrase.isKeyword(at, "case") ? 1 : phrase.isKeyword(at, "end") ? -1 : 0;
            at = phrase.next(at);
        } while (depth > 0 && at < phrase.size());
        return at;
    }

    private static @Nullable String firstColumnOf(Phrase query) {
        Phrase arm = QueryClauses.of(WithClause.of(query).rest()).arms().getFirst();
        if (arm.isBracket()) {
            return firstColumnOf(arm.inside(0));
        }
        Phrase list = Clauses.ofSelect(arm).get("select");
        return listOf(list.from(startOfList(list))).stream()
                .findFirst()
                .map(SelectItem::name)
                .orElse(null);
    }

    /** Returns where the items begin among the words after SELECT. */
    public static int startOfList(Phrase select) {
        if (select.word(0).is("distinct")) {
            return select.word(1).is("on") ? select.next(2) : 1;
        }
        return select.word(0).is("all") ? 1 : 0;
    }
}
