package dev.ringshard.clause;

import java.util.List;

/**
 * The parts of an INSERT.
 *
 * @param head everything before the rows
 * @param columns empty if it names none
 * @param conflict the ON CONFLICT clause with its keywords, or nothing
 * @param returning the list after RETURNING
 */
public record InsertClauses(
        Phrase head, Phrase target, List<String> columns, Phrase rows, Phrase conflict, Phrase returning) {
    public static InsertClauses of(Phrase insert) {
        int at = insert.endOfName(2) + 1;
        at += insert.word(at).is("as") ? 2 : 0;
        Phrase target = insert.sub(2, at);
        List<String> columns = List.of();
        if (insert.word(at).is("(") && !insert.inside(at).isQuery()) {
            columns = insert.inside(at).names();
            at = insert.next(at);
        }
        at += insert.word(at).is("overriding") ? 3 : 0;
        int returning = insert.find(at, i -> insert.isKeyword(i, "returning"));
        int conflict = insert.sub(0, returning)
                .find(at, i -> insert.isKeyword(i, "on") && insert.word(i + 1).is("conflict"));
        return new InsertClauses(
                insert.sub(0, at),
                target,
                columns,
                insert.sub(at, conflict),
                insert.sub(conflict, returning),
                insert.from(returning + 1));
    }
}
