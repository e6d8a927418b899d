package dev.ringshard.ownership;

import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.jdbc.Session;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;

/** The expiring catalog row that says who may move ranges. Every grant has a new, higher epoch. */
public final class Leadership {

    private final Session home;

    public Leadership(Session home) {
        this.home = home;
    }

    /** Takes the lead if it is vacant or already the holder's, and no deployment is running. Returns the epoch. */
    public Optional<Long> claim(UUID holder, Duration term) {
        return home.first(
                "UPDATE ringshard.leader SET epoch = epoch + 1, holder = ?, expires_at = now() + ? * interval '1 millisecond'"
                        + " WHERE (expires_at < now() OR holder = ?) AND " + SchemaLock.IS_FREE
                        + " AND set_config('ringshard.leader_format', '2', true) = '2' RETURNING epoch",
                (row, n) -> row.getLong(1),
                holder,
                term.toMillis(),
                holder);
    }

    /** Takes the lead from whoever has it, for as long as the caller holds the {@link SchemaLock}. */
    public long seize() {
        return home.number(
                "UPDATE ringshard.leader SET epoch = epoch + 1, holder = NULL, expires_at = '-infinity' RETURNING epoch");
    }

    /** Does nothing if the lead has passed to another. */
    public void renew(long epoch, Duration term) {
        home.update(
                "UPDATE ringshard.leader SET expires_at = now() + ? * interval '1 millisecond' WHERE epoch = ?",
                term.toMillis(),
                epoch);
    }

    public void release(UUID holder) {
        home.update("UPDATE ringshard.leader SET expires_at = '-infinity' WHERE holder = ?", holder);
    }
}
