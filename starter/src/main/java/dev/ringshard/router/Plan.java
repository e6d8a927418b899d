package dev.ringshard.router;

import dev.ringshard.key.Route;
import dev.ringshard.schema.Reach;
import dev.ringshard.schema.ReferenceUse;
import dev.ringshard.sql.Command;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.Ties;
import dev.ringshard.sql.Word;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What routing needs to know of a text of SQL.
 *
 * @param keepsSession its connection must not serve another borrower afterwards
 * @param holdsSession later statements depend on running on the same connection
 * @param followsSession it asks about what the previous statement did, as {@code lastval()} does
 * @param plainWrite it is one INSERT, UPDATE, DELETE or MERGE
 * @param coordinates it uses no table, only advisory locks or notifications, which must all meet on one server
 * @param inserted how to run it, or why not, if it is an INSERT of several rows or one whose key the database generates
 */
public record Plan(
        Command command,
        Reach reach,
        boolean keepsSession,
        boolean holdsSession,
        boolean followsSession,
        boolean plainWrite,
        boolean coordinates,
        Insertion insertion,
        @Nullable Route inserted) {

    /** Whether a statement is an INSERT, and whether that has ON CONFLICT. */
    public enum Insertion {
        NONE,
        ADDS,
        MAY_UPDATE;

        static Insertion of(List<Word> words) {
            return !Word.at(words, 0).is("insert")
                    ? NONE
                    : words.stream().anyMatch(word -> word.is("conflict")) ? MAY_UPDATE : ADDS;
        }
    }

    /** For work that goes around the statements, and so may do anything. */
    public static final Plan RAW = new Plan(
            Command.DATA,
            Reach.opaque("the driver's own connection"),
            false,
            true,
            false,
            false,
            false,
            Insertion.NONE,
            null);

    /** For Ringshard's own queries under a key. */
    public static final Plan INERT =
            new Plan(Command.DATA, Reach.NOTHING, false, false, false, false, false, Insertion.NONE, null);

    private static final Set<String> SESSION_LOCKS = Set.of(
            "pg_advisory_lock", "pg_advisory_lock_shared", "pg_try_advisory_lock", "pg_try_advisory_lock_shared");

    static Plan of(Mentions mentions, Reach reach, Insertion insertion, @Nullable Route inserted) {
        // A call that only changes settings, such as one that sets the tenant, is a setting like any other.
        Command setting = reach.setting();
        boolean onlySets = setting != null
                && mentions.command() == Command.DATA
                && mentions.relations().isEmpty()
                && reach.sharded() == null
                && reach.unsharded() == null
                && !reach.writesReference()
                && reach.opaque() == null;
        boolean keepsSession = mentions.keepsSession() || setting == Command.SESSION_SETTING;
        return new Plan(
                setting != null && onlySets ? setting : mentions.command(),
                reach,
                keepsSession,
                keepsSession || !Collections.disjoint(mentions.functions(), SESSION_LOCKS),
                mentions.functions().contains("lastval") || mentions.functions().contains("currval"),
                mentions.plainWrite(),
                mentions.coordinates() && reach.sharded() == null && reach.opaque() == null,
                insertion,
                inserted);
    }

    /** Returns the plan of a batch of both. */
    public Plan plus(Plan other) {
        return new Plan(
                command.compareTo(other.command) > 0 ? command : other.command,
                reach.plus(other.reach),
                keepsSession || other.keepsSession,
                holdsSession || other.holdsSession,
                followsSession && other.followsSession,
                plainWrite && other.plainWrite,
                coordinates && other.coordinates,
                Insertion.NONE,
                null);
    }

    /** Returns this plan for a statement whose result set can write. */
    public Plan updatable() {
        return new Plan(
                command,
                reach.plus(Reach.WRITES),
                keepsSession,
                holdsSession,
                followsSession,
                false,
                coordinates,
                insertion,
                inserted);
    }

    /** Returns whether it must take effect on every shard that the connection uses. */
    public boolean appliesEverywhere() {
        return command.compareTo(Command.SAVEPOINT) <= 0;
    }

    /** Returns whether it runs on home even under a key. */
    public boolean belongsOnHome() {
        return reach.unsharded() != null || command == Command.DEFINITION || coordinates || holdsReferences();
    }

    /** Returns whether it takes its turn with the writers of reference tables. A lock that also holds other tables' rows does not. */
    public boolean holdsReferences() {
        ReferenceUse use = reach.reference();
        boolean locksOnlyThem = use != null && use.kind() == ReferenceUse.Kind.LOCK && reach.unsharded() == null;
        return (reach.writesReference() || locksOnlyThem) && reach.sharded() == null && reach.opaque() == null;
    }

    /** Returns whether it is an INSERT whose rows can each go to their own shard. */
    public boolean splitsRows() {
        return inserted instanceof Route.Rows && reach.unsharded() == null;
    }

    public boolean usesLargeObjects() {
        return reach.usesLargeObjects() && command == Command.DATA;
    }

    public boolean inserts() {
        return insertion != Insertion.NONE;
    }

    /** Returns whether it leaves alone the rows that are there, and so waits for no other writer's. */
    public boolean onlyAdds() {
        return insertion == Insertion.ADDS;
    }

    public boolean needsKey() {
        return reach.sharded() != null || (reach.opaque() != null && !belongsOnHome());
    }

    /** Returns whether it reads tables and does nothing else, so that a standby can run it. */
    public boolean onlyReadsTables() {
        return command == Command.DATA
                && (reach.sharded() != null || reach.unsharded() != null || reach.reference() != null)
                && !reach.writes()
                && reach.opaque() == null
                && reach.setting() == null
                && reach.ties().equals(Ties.NONE)
                && !holdsSession
                && !followsSession;
    }

    /** Returns whether it may write rows that outlive the session. */
    public boolean writes() {
        return reach.opaque() != null || (reach.writes() && (reach.sharded() != null || belongsOnHome()));
    }
}
