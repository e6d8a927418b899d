package dev.ringshard.clause;

import java.util.ArrayList;
import java.util.List;

/** Splits a condition into the parts that must all hold. */
public final class Conjuncts {
    private Conjuncts() {}

    public static List<Phrase> of(Phrase written) {
        Phrase condition = written.bare();
        List<Phrase> parts = new ArrayList<>();
        int start = 0;
        int cases = 0;
        boolean between = false;
        for (int i = 0; i < condition.size(); i = condition.next(i)) {
            cases += condition.isKeyword(i, "case") ? 1 : condition.isKeyword(i, "end") ? -1 : 0;
            if (cases > 0) {
                continue;
            }
            if (condition.isKeyword(i, "or")) {
                return List.of(condition);
            }
            if (condition.isKeyword(i, "and") && !between) {
                parts.add(condition.sub(start, i));
                start = i + 1;
            }
            between = condition.isKeyword(i, "between") || (between && !condition.isKeyword(i, "and"));
        }
        if (parts.isEmpty()) {
            return condition.isEmpty() ? List.of() : List.of(condition);
        }
        parts.add(condition.from(start));
        return parts.stream().flatMap(part -> of(part).stream()).toList();
    }
}
