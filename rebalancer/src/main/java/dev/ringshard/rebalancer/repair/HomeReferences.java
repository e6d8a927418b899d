package dev.ringshard.rebalancer.repair;

import dev.ringshard.SetupException;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.schema.ReferenceTables;
import java.util.Comparator;
import java.util.Optional;

/** Guards home's reference tables again, and gives them the writes that a restore took back. */
record HomeReferences(Survey survey) {

    /** Returns a shard that has had more writes than home. Otherwise the next deployment would undo them there too. */
    Optional<Session> newerCopy() {
        // Home is read last, since a write commits there first.
        return survey.otherOwners().stream()
                .max(Comparator.comparingLong(HomeReferences::version))
                .filter(shard -> version(shard) > version(survey.home()));
    }

    void restore() {
        Session home = survey.home();
        String[] tables = ReferenceTables.sql(
                ReferenceTables.on(survey.otherOwners().stream().findFirst().orElse(home)));
        home.politely(() -> home.strings("SELECT ringshard.reference_setup(?)", (Object) tables)
                .forEach(home::execute));
        newerCopy().ifPresent(shard -> {
            String rows = shard.strings("SELECT ringshard.read_references(?)", (Object) tables)
                    .getFirst();
            long version = version(shard);
            try {
                home.transaction("", () -> {
                    home.call("SELECT ringshard.copy_references(?::jsonb, '{}')", rows);
                    home.call("SELECT ringshard.wake_references(?)", (Object) tables);
                    home.update("UPDATE ringshard.reference_state SET version = ?", version);
                });
            } catch (ShardException e) {
                if (e.isTransient()) {
                    throw e;
                }
                throw new SetupException(
                        "Home cannot take the reference rows of shard " + shard.shard() + ". " + e.getMessage(),
                        "Give home that shard's schema by hand, and rebuild again.",
                        e);
            }
        });
    }

    private static long version(Session shard) {
        return shard.number("SELECT version FROM ringshard.reference_state");
    }
}
