package dev.ringshard.key;

import dev.ringshard.sql.Unprovable;
import dev.ringshard.sql.Word;
import java.util.List;
import java.util.Set;

/**
 * A statement as the parser is shown it. Each literal and parameter becomes its number among them all, so
 * statements that differ only in those share one analysis. Names are quoted, PostgreSQL's own operators become
 * {@code ||}, and what cannot bear on the key is left out, so that the parser's dialect cannot mislead it.
 *
 * @param reshapesRows somewhere it has a window, DISTINCT ON or grouping sets, through which no filter may be pushed
 */
record Skeleton(String text, boolean reshapesRows) {

    private static final Set<String> RESHAPING = Set.of("over", "rollup", "cube", "grouping");

    static Skeleton of(List<Word> words) {
        Unprovable.checkLength(words.size());
        boolean reshapes = false;
        for (int i = 0; i < words.size(); i++) {
            reshapes |= words.get(i).isAnyOf(RESHAPING)
                    || (words.get(i).is("distinct") && Word.at(words, i + 1).is("on"));
        }
        return new Skeleton(new Simplifier(words).write(), reshapes);
    }
}
