package dev.ringshard.rebalancer.move;

import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Session;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Waits for the transactions that hold some lock now, and for none that take it later. It blocks no one. */
final class LockHolders {

    private static final String HOLDERS = """
            SELECT DISTINCT virtualtransaction, pid FROM pg_locks
            WHERE locktype = 'relation' AND granted AND pid IS DISTINCT FROM pg_backend_pid()
              AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
              AND relation = ANY (?::text[]::regclass[]) AND mode = ANY (?)
            """;

    /** A prepared transaction has no process, and so pid 0. */
    private record Holder(String transaction, int pid) {}

    private final Run run;
    private final Session shard;
    private final String[] relations;
    private final String[] modes;

    LockHolders(Run run, Session shard, List<String> relations, String... modes) {
        this.run = run;
        this.shard = shard;
        this.relations = relations.toArray(String[]::new);
        this.modes = modes.clone();
    }

    /** Calls {@code meanwhile} now and then during a long wait. */
    void await(Runnable meanwhile) {
        await(holders(), meanwhile);
        // One that was prepared meanwhile goes by another name.
        await(holders().stream().filter(holder -> holder.pid() == 0).toList(), meanwhile);
        run.waiting(null);
    }

    private void await(List<Holder> initial, Runnable meanwhile) {
        List<Holder> left = new ArrayList<>(initial);
        for (int polls = 1; !left.isEmpty(); polls++) {
            Pause.sleep(Duration.ofMillis(Math.min(polls, 25)));
            run.term().requireOpen();
            left.retainAll(holders());
            if (polls % 20 == 0 && !left.isEmpty()) {
                run.waiting(describe(shard, left.getFirst().pid()));
                meanwhile.run();
            }
        }
    }

    private List<Holder> holders() {
        return shard.list(HOLDERS, (row, n) -> new Holder(row.getString(1), row.getInt(2)), relations, modes);
    }

    static String describe(Session shard, int pid) {
        String where = " on shard " + shard.shard();
        if (pid == 0) {
            return "a prepared transaction" + where + " (see pg_prepared_xacts)";
        }
        return "the transaction of pid " + pid + where + String.join("", shard.strings("""
                SELECT concat(' (application ', quote_literal(application_name), ', open for ' || date_trunc('second', now() - xact_start), ')')
                FROM pg_stat_activity WHERE pid = ?
                """, pid));
    }
}
