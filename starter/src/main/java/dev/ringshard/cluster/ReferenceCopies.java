package dev.ringshard.cluster;

import static java.util.Objects.requireNonNull;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Lanes;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.schema.ReferenceTables;
import dev.ringshard.sql.Name;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives shards home's reference tables in whole. It holds home's reference lock meanwhile, so every write has either
 * ended before the copy, or begins after it and finds the shard in the catalog. The caller holds the {@link SchemaLock}.
 */
final class ReferenceCopies {

    private static final Logger log = LoggerFactory.getLogger(ReferenceCopies.class);

    /** Home's transaction is idle while a shard takes the rows. Writers queue behind it, so it waits only briefly. */
    private static final String LIMITS =
            "SET LOCAL lock_timeout = '1s'; SET LOCAL idle_in_transaction_session_timeout = '5min'";

    private final Sessions sessions;
    private final Session home;
    private final String[] tables;

    ReferenceCopies(Sessions sessions, List<Name> tables) {
        this.sessions = sessions;
        this.home = sessions.home();
        this.tables = ReferenceTables.sql(tables);
    }

    /** Makes the tables reference tables, and the shards equal to home. If all that is so already, it takes no lock. */
    void settle(List<Shard> ready, List<Shard> reachable) {
        if (awaitMigrations(home)) {
            log.warn(
                    "Reference tables cannot be written until a newer version of the application has migrated every shard");
            return;
        }
        List<String> retired = home.strings("SELECT name FROM ringshard.retired_shard");
        Map<Boolean, List<Shard>> others = ready.stream()
                .filter(shard -> !shard.isHome() && !retired.contains(shard.name()))
                .collect(Collectors.partitioningBy(reachable::contains));
        List<Session> up =
                requireNonNull(others.get(true)).stream().map(sessions::of).toList();
        List<Shard> down = requireNonNull(others.get(false));
        if (!down.isEmpty() && !setupOf(home).isEmpty()) {
            throw new SetupException(
                    "This deployment changes the reference tables, which needs every shard. Shard %s cannot be reached."
                            .formatted(down.getFirst().name()),
                    "Bring that shard back, or start the previous version, which serves the other shards' keys.");
        }
        Optional<String> wanted = settledState(home);
        if (wanted.isEmpty() || !Lanes.map(up, this::settledState).stream().allMatch(wanted::equals)) {
            home.politely(() -> {
                long version = lockHome();
                setupOf(home).forEach(home::execute);
                String rows = readHome();
                up.forEach(shard -> copy(shard, version, rows));
                home.update("UPDATE ringshard.reference_state SET differs = differs AND ?", !down.isEmpty());
                new Catalog(home).changed();
            });
        }
    }

    /** Returns whether home has saved rows for migrations that some shard may have yet to run. */
    static boolean awaitMigrations(Session home) {
        return home.hasRow("SELECT FROM ringshard.reference_snapshot LIMIT 1");
    }

    /** Until a newly sharded table has its guard, a write to a reference table would take its rows for seeds. */
    static void holdWrites(Session home) {
        home.update("UPDATE ringshard.reference_state SET differs = true");
    }

    static void allMigrated(Session home) {
        home.update("DELETE FROM ringshard.reference_snapshot");
    }

    /** Takes over a new shard's tables, before it is migrated, unless that would lose a row that was there before. */
    void admit(Session shard) {
        if (tables.length > 0 && shard.isTrue("SELECT copy_id IS NULL FROM ringshard.reference_state")) {
            shard.strings(
                            "SELECT name FROM ringshard.table_with_other_rows(?::jsonb) name WHERE name IS NOT NULL",
                            readHome())
                    .forEach(table -> {
                        throw new SetupException(
                                "Shard %s is not empty: reference table %s holds rows that home does not have."
                                        .formatted(shard.shard(), table),
                                "Give an empty database, or empty that table. Ringshard never deletes rows that it finds.");
                    });
        }
        shard.update("UPDATE ringshard.reference_state SET copy_id = gen_random_uuid() WHERE copy_id IS NULL");
        shard.call("SELECT ringshard.wake_references(?)", (Object) tables);
    }

    /** Copies the rows to a new shard, and makes it ready in the same transaction on home. */
    void join(Session shard) {
        try {
            home.transaction("", () -> {
                copy(shard, lockHome(), readHome());
                home.update(
                        "UPDATE ringshard.shard SET copy_id = ?::uuid WHERE name = ?",
                        shard.strings("SELECT copy_id FROM ringshard.reference_state")
                                .getFirst(),
                        shard.shard());
                new Catalog(home).markReady(shard.shard());
            });
        } catch (ShardException e) {
            if (!e.isLockTimeout()) {
                throw e;
            }
            throw new SetupException(
                    "The reference tables cannot be copied while a transaction on shard " + e.shard() + " holds them.",
                    "Ringshard tries again. If this lasts, end that transaction.",
                    e);
        }
    }

    /** Makes one ready shard equal to home. */
    void copyTo(Session shard) {
        home.transaction("", () -> copy(shard, lockHome(), readHome()));
    }

    private long lockHome() {
        home.execute(LIMITS);
        return home.number("UPDATE ringshard.reference_state SET version = version RETURNING version");
    }

    private String readHome() {
        return home.strings("SELECT ringshard.read_references(?)", (Object) tables)
                .getFirst();
    }

    private void copy(Session shard, long version, String rows) {
        try {
            shard.transaction(LIMITS, () -> {
                shard.update("UPDATE ringshard.reference_state SET version = ?, differs = false", version);
                // This process may have slept, and lost its locks on home, while another gave the shard newer rows.
                SchemaLock.requireHeld(home);
                shard.call("SELECT ringshard.copy_references(?::jsonb, '{}')", rows);
                setupOf(shard).forEach(shard::execute);
            });
        } catch (ShardException e) {
            if (e.isTransient()) {
                throw e;
            }
            throw new SetupException(
                    "The reference tables cannot be copied from home. " + e.getMessage(),
                    "Give the shard home's schema, and let its rows refer only to reference rows that home has.",
                    e);
        }
    }

    private List<String> setupOf(Session shard) {
        return shard.strings("SELECT ringshard.reference_setup(?)", (Object) tables);
    }

    /** Returns a text that is the same on equal shards, or nothing if there is work to do on this one in any case. */
    private Optional<String> settledState(Session shard) {
        return setupOf(shard).isEmpty()
                ? shard.first(
                        "SELECT version || ' ' || ringshard.reference_digest(?) FROM ringshard.reference_state WHERE NOT differs",
                        (row, n) -> row.getString(1),
                        (Object) tables)
                : Optional.empty();
    }
}
