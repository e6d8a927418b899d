package dev.ringshard.routing;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import dev.ringshard.schema.Reach;
import dev.ringshard.sql.Command;
import java.sql.BatchUpdateException;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.sql.SQLTransactionRollbackException;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** What routing refuses, and its words for it. No message holds a key or the statement's text. */
final class Refusals {

    private static final String GIVE_KEY =
            "If it is about one key's rows, give that key with @ShardKey, Shards.call or Shards.run. Under a key it sees one shard only.";

    private Refusals() {}

    /** Refuses what no key could make right. */
    static void checkStatement(Plan plan, boolean settingsChanged) throws SQLException {
        Reach reach = plan.reach();
        if (plan.command() == Command.TRANSACTION) {
            throw new StatementRefusedException(
                    "BEGIN, COMMIT and ROLLBACK cannot be sent as SQL, nor a savepoint together with other statements. Use @Transactional, or the Connection's setAutoCommit, commit and rollback.");
        }
        ReferenceWrite.check(plan);
        if (reach.sharded() != null && plan.command() == Command.DEFINITION) {
            throw new StatementRefusedException("The statement changes or maintains sharded table " + reach.sharded()
                    + ", and would reach only one shard. Put it in a migration, which runs on them all.");
        }

        if (reach.changedSequence() != null) {
            throw new StatementRefusedException("The statement calls setval or ALTER SEQUENCE on "
                    + reach.changedSequence()
                    + ". Each shard has its own block of a sequence, and resetting one would generate duplicate values."
                    + " Remove the reset, and put other changes in a migration. For a sequence that an unsharded table"
                    + " owns, give the name as a literal.");
        }
        if (plan.usesLargeObjects() && reach.sharded() != null) {
            throw new StatementRefusedException(
                    "The statement uses large objects, which are on home, together with sharded table %s. Select or bind the OID in one statement and call the large object function in another, or use getBlob and setBlob."
                            .formatted(reach.sharded()));
        }
        if (reach.opaque() != null && reach.unsharded() != null && plan.command() != Command.DEFINITION) {
            throw new StatementRefusedException(
                    "The statement uses %s, which is on home alone, together with %s, which may reach sharded tables. Use one statement for each."
                            .formatted(reach.unsharded(), reach.opaque()));
        }
        if (settingsChanged && reach.ambiguous() != null) {
            throw new StatementRefusedException(
                    "The name " + reach.ambiguous()
                            + " is in several schemas, and sharded or a reference table in one, and this connection has changed its settings. Name the schema.");
        }
    }

    /** {@code reason} completes the sentence "The statement ...". */
    static SQLException noKey(String reason, Key inScope) {
        return new StatementRefusedException("The statement " + reason + ". "
                + (inScope instanceof Key.Unusable unusable
                        ? "Its method gave none, because " + unusable.reason()
                        : GIVE_KEY));
    }

    static SQLException noKey(Reach reach, Key inScope) {
        String uses = reach.opaque() == null
                ? "sharded table " + reach.sharded()
                : reach.opaque() + ", which may reach sharded tables";
        return noKey("uses " + uses + ", and no shard key is in scope", inScope);
    }

    static SQLException mixesKinds(Reach reach) {
        return new StatementRefusedException(
                "The statement uses sharded table %s together with %s, which is on home alone, and would have to run as written on one shard. Run it with no key in scope, use one statement for each, or list the second in ringshard.reference-tables."
                        .formatted(reach.sharded(), reach.unsharded()));
    }

    /** {@code reason} completes the sentence "The statement ...". */
    static SQLException acrossShards(Plan plan, String reason) {
        return new StatementRefusedException(
                "The statement is not held to one key of sharded table %s, and cannot run across shards, because it %s. %s"
                        .formatted(plan.reach().sharded(), reason, GIVE_KEY));
    }

    static SQLException gathersTooMuch(long limit) {
        return new StatementRefusedException(
                "The statement would have to gather more than " + limit + " bytes of rows from the shards in one place."
                        + " Filter or limit it, join and group on the shard key, sort by something other than text, or raise ringshard.gather-limit.");
    }

    static SQLException movedDuringFanOut() {
        return new SQLTransactionRollbackException(
                "This instance's lease broke during a statement across shards, so its outcome cannot be trusted. Roll back, and run the transaction again.",
                "40001");
    }

    static SQLException conflictsAcrossKeys(Plan plan) {
        return new StatementRefusedException(
                "The statement cannot be left to one shard, because it has an ON CONFLICT that rests on a unique constraint without the key of table "
                        + plan.reach().sharded()
                        + ", and the other row could be on any shard. Name a conflict target that has the key."
                        + " Or, if that row always has the same key, give the key with @ShardKey, Shards.call or Shards.run.");
    }

    static SQLException anotherClock() {
        return new StatementRefusedException(
                "This transaction has stored one value of now() on several shards, and a statement under one key would read that shard's own."
                        + " Pass the time as a parameter.");
    }

    static SQLException settingOutOfReach() {
        return new StatementRefusedException(
                "An earlier statement changed a setting while it used tables, so only its own shard has that setting, and this"
                        + " statement is for another key or for home. Change settings in a statement of their own, which reaches every shard.");
    }

    static SQLException writeAfterStandbyRead() {
        return new StatementRefusedException(
                "An earlier read on this connection opted in to standbys, so this transaction could overwrite new rows from old ones that a JPA session has kept."
                        + " Set spring.jpa.open-in-view=false, or write on another connection, or make that read with Shards.callOnPrimary.");
    }

    static SQLException lastValueUnknown() {
        return new StatementRefusedException(
                "currval and lastval cannot give a shard key that was generated. Use RETURNING, or getGeneratedKeys.");
    }

    static SQLException movedMeanwhile(String shard, boolean autoCommit, @Nullable SQLException cause) {
        String what = "The key left shard " + shard
                + " while this instance's lease was broken, so the statement's outcome cannot be trusted. ";
        return autoCommit
                ? new SQLTransactionRollbackException(
                        what + "If it wrote, check whether it took effect, and then run it again.", "40003", cause)
                : new SQLTransactionRollbackException(
                        what + "Roll back, and run the transaction again.", "40001", cause);
    }

    static SQLException snapshotTooOld(String shard) {
        return new SQLTransactionRollbackException(
                "The key arrived on shard " + shard
                        + " after this transaction took its snapshot there. Run the transaction again.",
                "40001");
    }

    static SQLException noOwner(String shard) {
        return new SQLNonTransientException(
                "Shard " + shard
                        + " does not own this key, though the catalog or another shard says so. Was a database restored from a backup?",
                "RS001");
    }

    /** Returns {@code failure}, or a refusal if it is the error of the guard on an unsharded table's unused copy. */
    static SQLException translateUnusedCopyError(SQLException failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            ServerErrorMessage error =
                    cause instanceof PSQLException driverError ? driverError.getServerErrorMessage() : null;
            if (error != null && "P0004".equals(error.getSQLState()) && "ringshard".equals(error.getSchema())) {
                SQLException refusal = failure instanceof BatchUpdateException batch
                        ? new BatchUpdateException(
                                batch.getMessage(),
                                StatementRefusedException.SQL_STATE,
                                0,
                                batch.getLargeUpdateCounts(),
                                null)
                        : new StatementRefusedException(String.valueOf(failure.getMessage()));
                refusal.addSuppressed(failure);
                return refusal;
            }
        }
        return failure;
    }
}
