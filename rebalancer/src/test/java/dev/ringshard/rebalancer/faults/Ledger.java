package dev.ringshard.rebalancer.faults;

import java.util.Arrays;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * The application's tables and statements, and what they must hold. An account's nth posting adds n to its balance,
 * adds entry n and deletes the oldest entry. So the number of postings alone says what all its rows must be.
 */
final class Ledger {

    static final int ACCOUNTS = 240;
    static final int ENTRIES_KEPT = 3;
    static final Map<String, String> TABLES = Map.of("accounts", "id", "entries", "account_id");
    static final String SCHEMA = """
            CREATE TABLE accounts (id bigint PRIMARY KEY, balance bigint NOT NULL, memo text NOT NULL);
            CREATE TABLE entries (id bigserial PRIMARY KEY, account_id bigint NOT NULL REFERENCES accounts, amount bigint NOT NULL);
            CREATE INDEX ON entries (account_id);
            """;

    /** The memo makes a copy fill several buffers, so that a fault can strike in the middle of a COPY. */
    static final String ROWS = """
            INSERT INTO accounts SELECT id, %2$d * (%2$d + 1) / 2, repeat('memo', 750) FROM generate_series(0, %1$d - 1) id;
            INSERT INTO entries (account_id, amount) SELECT id, amount FROM accounts, generate_series(1, %2$d) amount
            """.formatted(ACCOUNTS, ENTRIES_KEPT);

    /** An account's balance and entries, as {@link #statementAfter} writes them. */
    static final String STATEMENT =
            "concat(balance, ':', (SELECT string_agg(amount::text, ',' ORDER BY amount) FROM entries WHERE account_id = a.id))";

    /** No key is given to Ringshard: it finds the account in each statement's own parameters. */
    enum Step {
        READ("SELECT " + STATEMENT + " FROM accounts a WHERE id = :account"),
        COUNT("SELECT count(*) FROM accounts"),
        CREDIT("UPDATE accounts SET balance = balance + :posting WHERE id = :account"),
        ENTER("INSERT INTO entries (account_id, amount) VALUES (:account, :posting)"),
        PRUNE("DELETE FROM entries WHERE account_id = :account AND amount = :posting - " + ENTRIES_KEPT),
        POST("WITH entered AS (" + ENTER.sql + "), pruned AS (" + PRUNE.sql + ") " + CREDIT.sql);

        final String sql;

        Step(String sql) {
            this.sql = sql;
        }
    }

    /** The postings that each account is known to have. */
    private final long[] certain = new long[ACCOUNTS];

    /** The postings that it may have: one more while a commit is under way, or its outcome is unknown. */
    private final long[] possible = new long[ACCOUNTS];

    private final boolean[] reserved = new boolean[ACCOUNTS];

    Ledger() {
        Arrays.fill(certain, ENTRIES_KEPT);
        Arrays.fill(possible, ENTRIES_KEPT);
    }

    static String statementAfter(long postings) {
        return postings * (postings + 1) / 2 + ":"
                + LongStream.rangeClosed(postings - ENTRIES_KEPT + 1, postings)
                        .mapToObj(Long::toString)
                        .collect(Collectors.joining(","));
    }

    /** Returns the next posting's number. An account has one writer at a time, so no conflict can explain an error. */
    synchronized OptionalLong reserve(int account) {
        if (reserved[account]) {
            return OptionalLong.empty();
        }
        reserved[account] = true;
        return OptionalLong.of(certain[account] + 1);
    }

    /** From now on the posting may show. Unless it is acknowledged, the account stays reserved until the audit. */
    synchronized void committing(int account, long posting) {
        possible[account] = posting;
    }

    /** Ends the reservation of an account that has exactly this many postings. */
    synchronized void settle(int account, long postings) {
        certain[account] = postings;
        possible[account] = postings;
        reserved[account] = false;
    }

    /** Accepts the loss of the postings after {@code durablePostings}. The account stays reserved until the audit. */
    synchronized void allowLossAbove(int account, long durablePostings) {
        certain[account] = Math.min(certain[account], durablePostings);
        reserved[account] = true;
    }

    synchronized long certain(int account) {
        return certain[account];
    }

    synchronized long possible(int account) {
        return possible[account];
    }

    /** Returns whether a statement is right, with {@code floor} postings or more. What was seen once must stay. */
    synchronized boolean accepts(int account, long floor, String statement) {
        OptionalLong seen = LongStream.rangeClosed(floor, possible[account])
                .filter(postings -> statementAfter(postings).equals(statement))
                .findFirst();
        seen.ifPresent(postings -> certain[account] = Math.max(certain[account], postings));
        return seen.isPresent();
    }
}
