package dev.ringshard.commit;

import dev.ringshard.jdbc.Poolers;
import dev.ringshard.jdbc.SqlStates;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

/** An open transaction that has joined more than one shard. Only its router knows that those backends belong together. */
public final class Span {

    final UUID id = UUID.randomUUID();
    final long began = System.nanoTime();

    /** The process id on each shard. It is replaced and never changed. */
    volatile Map<String, Integer> backends = Map.of();

    /** The shards of the deadlock for which its statement is being cancelled. */
    volatile Set<String> victimOn = Set.of();

    private final Set<Span> open;

    Span(Set<Span> open) {
        this.open = open;
        open.add(this);
    }

    /** Must be told before a connection leaves the transaction. */
    public void runsOn(List<Branch> branches) throws SQLException {
        Map<String, Integer> now = new HashMap<>();
        for (Branch branch : branches) {
            now.put(branch.shard(), Poolers.backendPid(branch.connection()));
        }
        backends = now;
    }

    /** Returns what to throw for a statement's failure, which may be the cancellation that broke a deadlock. */
    public SQLException explain(SQLException failure) {
        Set<String> shards = victimOn;
        if (shards.isEmpty() || !SqlStates.isCancellation(failure)) {
            return failure;
        }
        victimOn = Set.of();
        return new SQLTransactionRollbackException(
                "Deadlock detected across shards " + String.join(", ", shards)
                        + ". Roll back, and run the transaction again. Transactions that take their keys in one order do not deadlock.",
                "40P01",
                failure);
    }

    public void end() {
        backends = Map.of();
        open.remove(this);
    }
}
