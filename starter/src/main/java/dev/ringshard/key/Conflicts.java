package dev.ringshard.key;

import dev.ringshard.clause.InsertClauses;
import dev.ringshard.clause.Phrase;
import dev.ringshard.sql.Name;
import java.util.List;
import java.util.function.Predicate;

/** Finds an ON CONFLICT that the row of another key could set off. The inserted row's shard would not see that one. */
final class Conflicts {
    private Conflicts() {}

    static boolean mayCrossKeys(Phrase statements, Relations relations) {
        for (int at = 0; at < statements.size(); at++) {
            if (statements.word(at).is("insert") && statements.word(at + 1).is("into")) {
                int end = statements.find(
                        at,
                        i -> statements.word(i).is(";") || statements.word(i).is(")"));
                if (mayCrossKeys(InsertClauses.of(statements.sub(at, end)), relations)) {
                    return true;
                }
            }
        }
        return false;
    }

    private static boolean mayCrossKeys(InsertClauses insert, Relations relations) {
        Phrase conflict = insert.conflict();
        Phrase target = insert.target();
        Relations.Relation relation = conflict.isEmpty()
                ? null
                : Name.parse(target.sub(0, target.endOfName(0) + 1).sql())
                        .map(relations::find)
                        .orElse(null);
        if (!(relation instanceof Relations.Sharded table)) {
            return relation != null;
        }
        // A value that the database has just generated meets no other.
        Predicate<String> fresh =
                column -> !insert.columns().isEmpty() && !insert.columns().contains(column);
        List<Relations.Unique> uniques = table.otherUniques();
        if (conflict.word(2).is("(")) {
            return conflict.inside(2).commas().stream()
                    .filter(element -> !element.word(1).is("("))
                    .map(element -> element.word(0).text())
                    .noneMatch(column -> column.equals(table.key())
                            || (fresh.test(column)
                                    && uniques.stream()
                                            .anyMatch(
                                                    unique -> unique.generated().contains(column))));
        }
        return uniques.stream()
                .filter(unique -> !conflict.word(2).is("on")
                        || unique.name().name().equals(conflict.word(4).text()))
                .anyMatch(unique -> unique.generated().stream().noneMatch(fresh));
    }
}
