package dev.ringshard.schema;

import static java.util.Objects.requireNonNull;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.sql.Command;
import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.Name;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.util.DigestUtils;

/**
 * Lets a migration see the same reference rows on every shard, though each shard computes its own now() and random ids.
 * Home migrates first and saves its rows at some points: when a migration first touches them, before anything uses what
 * it has changed, and at its end. Each other shard takes on the saved rows when it comes to the same point.
 */
public final class ReferenceScreen {

    private final Session home;
    private final String shard;
    private final TableSettings settings;
    private final boolean alone;
    private final boolean inUse;

    /** Null in a callback, which runs at every start, and so at no fixed point of the schema's history. */
    private MigrationScreen.@Nullable Script migration;

    private final Map<String, Integer> occurrences = new HashMap<>();
    private boolean touched;
    private boolean changed;
    private boolean changedFromUnsharded;

    /** A table whose new values the migration's code has been handed, which were this shard's own. */
    private @Nullable Name returnedFrom;

    /** {@code alone} says that home is the only shard. */
    public ReferenceScreen(Session home, String shard, TableSettings settings, boolean alone) {
        this.home = home;
        this.shard = shard;
        this.settings = settings;
        this.alone = alone;
        this.inUse =
                !settings.references().isEmpty() || !ReferenceTables.on(home).isEmpty();
    }

    boolean isInUse() {
        return inUse;
    }

    void migrationBegins(Session session, MigrationScreen.Script script) {
        migration = script;
        returnedFrom = null;
        occurrences.clear();
        touched = false;
        changed = false;
        changedFromUnsharded = false;
        allowWrites(session);
        if (isHome()) {
            // A shard that is behind runs repeatable migrations last, which is no longer where home ran them.
            home.update(
                    "DELETE FROM ringshard.reference_snapshot WHERE migration = ? OR (repeatable AND NOT ?)",
                    script.name(),
                    script.repeatable());
        }
    }

    /** {@code others} are the other tables that it reaches, and {@code sharded} says that one of those is sharded. */
    void beforeStatement(
            Session session, String sql, Mentions mentions, Reach reach, List<String> others, boolean sharded)
            throws StatementRefusedException {
        ReferenceUse use = reach.reference();
        boolean defines = mentions.command() == Command.DEFINITION;
        if (use != null && reach.writesReference() && !defines && !others.isEmpty()) {
            if (sharded) {
                throw fromSharded(use.table());
            }
            // Judging by its empty copy, another shard would delete other rows, and that could cascade to sharded ones.
            if (!Lexer.split(sql).getFirst().is("insert") || !mentions.plainWrite()) {
                throw fromUnsharded(use.table(), others.getFirst());
            }
        }
        boolean changes = reach.writesReference() || reach.opaque() != null || (use != null && defines);
        if (migration == null) {
            if (reach.writesReference()) {
                unsettle(session);
            }
            return;
        }
        if (returnedFrom != null && sharded && reach.writes() && !defines) {
            throw fromReturned(returnedFrom);
        }
        if (use != null
                && reach.writesReference()
                && !defines
                && migration.code()
                && (!mentions.plainWrite() || Lexer.split(sql).stream().anyMatch(word -> word.is("returning")))) {
            returnedFrom = use.table();
        }
        boolean dependsOnRows = changes || use != null || sharded;
        boolean goesOnWriting = reach.writesReference() && !changedFromUnsharded;
        if (touched ? changed && dependsOnRows && !goesOnWriting : changes || use != null) {
            meet(session, sql);
        }
        changed |= changes;
        changedFromUnsharded |= reach.writesReference() && !others.isEmpty();
    }

    /** For work whose SQL cannot be seen, such as COPY. */
    void beforeUnseenWork(Session session) {
        if (migration != null) {
            if (!touched || changed) {
                meet(session, "");
            }
            changed = true;
        }
    }

    void migrationEnds(Session session) {
        if (touched) {
            meet(session, "the end");
        }
        migration = null;
    }

    /** Refuses a statement that sharded rows drive, if it fills a table that is, or will be, a reference table. */
    void beforeFillFromSharded(Reach reach, List<Name> filled) throws StatementRefusedException {
        if (reach.writesReference()) {
            throw fromSharded(requireNonNull(reach.reference()).table());
        }
        for (Name table : filled) {
            if (settings.referenceNames().stream().anyMatch(listed -> listed.mayBe(table))) {
                throw fromSharded(table);
            }
        }
    }

    /** Keeps routers from writing reference tables until the deployment ends. Returns the tables. */
    String[] unsettle(Session session) {
        String[] tables = ReferenceTables.sql(ReferenceTables.on(session, settings.referenceNames()));
        if (tables.length > 0) {
            session.call("SELECT ringshard.unsettle_references(?::regclass)", tables[0]);
            allowWrites(session);
            if (migration == null && !isHome()) {
                session.call("SELECT ringshard.wake_references(?)", (Object) tables);
            }
        }
        return tables;
    }

    private void meet(Session session, String sql) {
        String[] tables = unsettle(session);
        touched |= tables.length > 0;
        changed = false;
        changedFromUnsharded = false;
        MigrationScreen.Script script = requireNonNull(migration);
        if (alone || tables.length == 0) {
            return;
        }
        String digest = DigestUtils.md5DigestAsHex(sql.getBytes(StandardCharsets.UTF_8));
        String point = digest + " " + occurrences.merge(digest, 1, Integer::sum);
        if (isHome()) {
            home.update(
                    "INSERT INTO ringshard.reference_snapshot VALUES (?, ?, ?, ?)",
                    script.name(),
                    point,
                    script.repeatable(),
                    session.strings("SELECT ringshard.read_references(?)", (Object) tables)
                            .getFirst());
        } else {
            home.strings(
                            "SELECT tables FROM ringshard.reference_snapshot WHERE (migration, point) = (?, ?)",
                            script.name(),
                            point)
                    .forEach(saved -> session.call(
                            "SELECT ringshard.copy_references(?::jsonb, ?)", saved, settings.allCandidates()));
            // The migration may rely on them, to fill a column that cannot be null for one.
            session.call("SELECT ringshard.switch_triggers(?, true)", (Object) tables);
        }
    }

    private static void allowWrites(Session session) {
        session.execute("SET ringshard.reference = 'migration'");
    }

    private boolean isHome() {
        return shard.equals(Connector.HOME);
    }

    private static StatementRefusedException fromSharded(Name table) {
        return new StatementRefusedException("""
                Ringshard: a migration runs on every shard, so one statement cannot write reference table %s and also use \
                sharded rows, of which each shard has only some. Use one statement for each, or do it from the application.""".formatted(table));
    }

    private static StatementRefusedException fromUnsharded(Name table, String other) {
        return new StatementRefusedException("""
                Ringshard: a migration runs on every shard, so it cannot update or delete rows of reference table %s by %s, \
                whose rows are on home alone. Do that from the application, or write the values into the migration.""".formatted(table, other));
    }

    private static StatementRefusedException fromReturned(Name table) {
        return new StatementRefusedException("""
                Ringshard: this migration writes sharded rows after a write to reference table %s has returned values, which \
                would differ from shard to shard. Leave out RETURNING and generated keys, and read the values with a SELECT.""".formatted(table));
    }
}
