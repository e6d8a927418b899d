package dev.ringshard.commit;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.sql.Ties;

/**
 * What a transaction has done that bears on preparing it. It goes by keys and not by shards, so that what is refused
 * after a rebalance is refused before it too.
 *
 * @param severalKeys it writes under more than one key, counting home's tables as one
 * @param unpreparableUnderKey it did something under a key that PREPARE rejects
 * @param onHome what it did in statements that go to home whatever the ring
 */
public record Preparability(boolean severalKeys, boolean unpreparableUnderKey, Ties onHome) {

    public static final Preparability UNTOUCHED = new Preparability(false, false, Ties.NONE);

    private static final String REFUSED = "One transaction cannot write under several shard keys and also ";
    private static final String UNPREPARABLE = "NOTIFY, LISTEN, a temporary table or a WITH HOLD cursor";

    public Preparability withSeveralKeys() throws StatementRefusedException {
        return severalKeys ? this : new Preparability(true, unpreparableUnderKey, onHome).checked();
    }

    public Preparability with(Ties ties, boolean underKey) throws StatementRefusedException {
        if (!ties.unpreparable() && !ties.advisoryLock()) {
            return this;
        }
        return new Preparability(
                        severalKeys,
                        unpreparableUnderKey || (underKey && ties.unpreparable()),
                        underKey ? onHome : onHome.plus(ties))
                .checked();
    }

    /** Otherwise the decision would free the lock before the rows that it protects are committed on the other shards. */
    public boolean needsHomePrepared() {
        return onHome.advisoryLock();
    }

    private Preparability checked() throws StatementRefusedException {
        if (severalKeys && unpreparableUnderKey) {
            throw new StatementRefusedException(
                    REFUSED + "use " + UNPREPARABLE
                            + " under a key, in a statement, a function or a trigger. PostgreSQL cannot prepare those for a"
                            + " commit on several shards. Use a statement without a key, which goes to home, or one transaction for each key.");
        }
        if (severalKeys && onHome.unpreparable() && onHome.advisoryLock()) {
            throw new StatementRefusedException(
                    REFUSED + "both take an advisory transaction lock and use " + UNPREPARABLE
                            + ". Home must be prepared to keep the lock, and PostgreSQL cannot prepare those. Take the lock for"
                            + " the session instead, or do the rest after the commit.");
        }
        return this;
    }
}
