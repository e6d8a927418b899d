package dev.ringshard.sql;

import java.util.List;
import java.util.Set;

/**
 * What some SQL ties to the end of its transaction, besides rows.
 *
 * @param unpreparable it notifies, listens, or makes a temporary table or a WITH HOLD cursor, which PREPARE rejects
 * @param advisoryLock it takes an advisory lock until the transaction ends
 * @param locks it takes or frees any lock by name: on a table, on rows, or advisory
 */
public record Ties(boolean unpreparable, boolean advisoryLock, boolean locks) {

    public static final Ties NONE = new Ties(false, false, false);

    private static final Set<String> SIGNALS = Set.of("notify", "listen", "unlisten");
    private static final Set<String> BEFORE_STATEMENT = Set.of(";", "begin", "then", "else", "loop");
    private static final Set<String> AFTER_CHANNEL = Set.of(";", ",");
    private static final Set<String> TEMPORARY = Set.of("temp", "temporary");
    private static final Set<String> BEFORE_TEMPORARY = Set.of("create", "replace", "local", "global");
    private static final Set<String> LOCKS = Set.of(
            "pg_advisory_xact_lock",
            "pg_advisory_xact_lock_shared",
            "pg_try_advisory_xact_lock",
            "pg_try_advisory_xact_lock_shared");

    static Ties in(List<Word> words) {
        boolean unpreparable = false;
        boolean advisoryLock = false;
        for (int i = 0; i < words.size(); i++) {
            Word before = Word.at(words, i - 1);
            Word word = words.get(i);
            Word after = Word.at(words, i + 1);
            boolean signals = word.isAnyOf(SIGNALS)
                    && before.isAnyOf(BEFORE_STATEMENT)
                    && !after.is("end") // That is a column in a CASE.
                    && Word.at(words, i + 2).isAnyOf(AFTER_CHANNEL);
            unpreparable |= signals
                    || (word.is("pg_notify") && after.is("("))
                    || (word.isAnyOf(TEMPORARY) && before.isAnyOf(BEFORE_TEMPORARY))
                    || (before.is("with") && word.is("hold") && after.is("for"));
            advisoryLock |= word.isAnyOf(LOCKS) && after.is("(");
        }
        return new Ties(unpreparable, advisoryLock, false);
    }

    Ties withLocks(boolean found) {
        return new Ties(unpreparable, advisoryLock, locks || found);
    }

    public Ties plus(Ties other) {
        return new Ties(unpreparable || other.unpreparable, advisoryLock || other.advisoryLock, locks || other.locks);
    }
}
