package dev.ringshard.rebalancer.faults;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ring.Ranges;
import java.util.HashMap;
import java.util.Map;

/** Reads the shards themselves, once the job and the traffic have ended, and holds them against the ledger. */
final class Audit {

    private static final String REMAINS = """
            SELECT 'suspended index ' || name FROM ringshard.suspended_index
            UNION ALL SELECT state || ' ranges' FROM ringshard.transfer WHERE state IN ('leaving', 'incoming')
            UNION ALL SELECT 'a table marked as copied' FROM ringshard.copied_table
            UNION ALL SELECT 'entries of no account' FROM entries WHERE account_id NOT IN (SELECT id FROM accounts)
            UNION ALL SELECT 'a changed memo' FROM accounts WHERE memo <> repeat('memo', 750)
            UNION ALL SELECT count(*) || ' of 3 indexes' FROM pg_index
                WHERE indrelid IN ('accounts'::regclass, 'entries'::regclass) AND indisvalid HAVING count(*) <> 3
            UNION ALL SELECT count(*) || ' of 1 foreign keys' FROM pg_constraint
                WHERE conrelid = 'entries'::regclass AND contype = 'f' HAVING count(*) <> 1
            """;

    private final Rig rig;
    private final Findings findings;
    private final ClusterState cluster;
    private final Map<Integer, String> statements = new HashMap<>();

    Audit(Rig rig, Findings findings) {
        this.rig = rig;
        this.findings = findings;
        this.cluster = rig.state();
    }

    void run() {
        if (!cluster.announced().isEmpty()) {
            findings.add(Findings.Kind.LEFTOVER, "ranges are still announced");
        }
        for (String name : Layout.SHARDS) {
            Session shard = rig.session(name);
            // The lock waits for any write whose client is gone, so that its outcome is final.
            shard.transaction(
                    "SET LOCAL lock_timeout = '30s'; LOCK accounts, entries IN SHARE MODE", () -> read(name, shard));
        }
        for (int account = 0; account < Ledger.ACCOUNTS; account++) {
            compare(account, statements.getOrDefault(account, "0:"));
        }
    }

    private void read(String name, Session shard) {
        Ranges owned = cluster.ring().rangesOf(name);
        if (!new Ownership(shard).owned().equals(owned)) {
            findings.add(Findings.Kind.LEFTOVER, name + " and the ring disagree on what it owns");
        }
        shard.strings(REMAINS).forEach(remains -> findings.add(Findings.Kind.LEFTOVER, name + " has " + remains));
        shard.list(
                        "SELECT id, " + Ledger.STATEMENT + " FROM accounts a",
                        (row, n) -> Map.entry(row.getInt(1), row.getString(2)))
                .forEach(account -> {
                    if (!owned.contains(Rig.tokenOf(account.getKey()))) {
                        findings.add(Findings.Kind.LEFTOVER, name + " has a copy of account " + account.getKey());
                    } else if (statements.put(account.getKey(), account.getValue()) != null) {
                        findings.add(Findings.Kind.DOUBLED, name + " has account " + account.getKey() + " twice");
                    }
                });
    }

    /** A posting whose outcome was unknown may be there or not, but only as a whole. */
    private void compare(int account, String found) {
        Ledger ledger = rig.ledger;
        if (!ledger.accepts(account, ledger.certain(account), found)) {
            String most = Ledger.statementAfter(ledger.possible(account));
            boolean tooMuch = balance(found) > balance(most) || found.split(",", -1).length > Ledger.ENTRIES_KEPT;
            findings.add(
                    tooMuch ? Findings.Kind.DOUBLED : Findings.Kind.LOST,
                    "account %d is '%s', and '%s' was acknowledged"
                            .formatted(account, found, Ledger.statementAfter(ledger.certain(account))));
        }
        ledger.settle(account, ledger.certain(account));
    }

    private static long balance(String statement) {
        return Long.parseLong(statement.substring(0, statement.indexOf(':')));
    }
}
