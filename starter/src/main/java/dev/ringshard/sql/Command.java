package dev.ringshard.sql;

import java.util.List;
import java.util.Set;

/** What a statement is for, as far as routing cares. Of several statements in one text, the last listed here counts. */
public enum Command {
    /** A setting that ends with the transaction. */
    LOCAL_SETTING,
    /** A setting that stays with the session. */
    SESSION_SETTING,
    /** Sets, releases or rolls back to a savepoint. */
    SAVEPOINT,
    /** Reads or writes rows, or anything else not listed. */
    DATA,
    /** Changes or maintains the schema. */
    DEFINITION,
    /** Begins or ends a transaction. */
    TRANSACTION;

    private static final Set<String> DEFINING = Set.of(
            "create",
            "alter",
            "drop",
            "truncate",
            "grant",
            "revoke",
            "comment",
            "vacuum",
            "analyze",
            "analyse",
            "reindex",
            "cluster",
            "refresh");
    private static final Set<String> BOUNDARIES = Set.of("begin", "start", "commit", "end", "abort", "rollback");
    private static final Set<String> LOCAL = Set.of("local", "transaction", "constraints");
    private static final Set<String> TEMPORARY = Set.of("temp", "temporary");

    /** Classifies one statement, which has at least one word. */
    static Command of(List<Word> words) {
        Word first = words.getFirst();
        Word second = Word.at(words, 1);
        if (first.is("savepoint") || first.is("release") || (first.is("rollback") && Word.indexOf(words, "to") > 0)) {
            return SAVEPOINT;
        }
        if (first.isAnyOf(BOUNDARIES) || (first.is("prepare") && second.is("transaction"))) {
            return TRANSACTION;
        }
        if (first.is("set") || first.is("reset") || first.is("discard")) {
            return second.isAnyOf(LOCAL) ? LOCAL_SETTING : SESSION_SETTING;
        }
        return first.isAnyOf(DEFINING) && !second.isAnyOf(TEMPORARY) ? DEFINITION : DATA;
    }
}
