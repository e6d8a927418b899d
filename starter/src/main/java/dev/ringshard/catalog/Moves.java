package dev.ringshard.catalog;

import dev.ringshard.jdbc.Session;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Transfer;
import java.util.List;
import java.util.OptionalLong;
import java.util.UUID;

/** The moves and announcements in the catalog. A change belongs in the caller's transaction. */
public final class Moves {

    private final Session home;

    public Moves(Session home) {
        this.home = home;
    }

    public OptionalLong runningJob() {
        return home.list("SELECT id FROM ringshard.job WHERE outcome IS NULL", (row, n) -> row.getLong(1)).stream()
                .mapToLong(Long::longValue)
                .findFirst();
    }

    public List<Move> of(long job) {
        return home.list(
                "SELECT * FROM ringshard.move WHERE job = ? ORDER BY source, target",
                (row, n) -> new Move(
                        row.getObject("id", UUID.class),
                        new Transfer(
                                row.getString("source"),
                                row.getString("target"),
                                Ranges.parse(row.getString("ranges"))),
                        row.getLong("planned_on"),
                        Move.State.valueOf(row.getString("state")),
                        row.getObject("pause_millis", Double.class),
                        row.getString("error")),
                job);
    }

    /** Returns those of the running job's moves that are under way. */
    public List<Move> underWay() {
        return runningJob().stream()
                .mapToObj(this::of)
                .flatMap(List::stream)
                .filter(move -> move.state().isUnderWay())
                .toList();
    }

    public void plan(long job, Transfer transfer, long ringVersion) {
        home.update(
                "INSERT INTO ringshard.move (job, source, target, ranges, planned_on) VALUES (?, ?, ?, ?::int4multirange, ?)",
                job,
                transfer.source(),
                transfer.target(),
                transfer.ranges().toString(),
                ringVersion);
    }

    /** Plans an undone move again. The shards remember the old id as ended, so it gets a new one. */
    public void planAgain(Move move) {
        home.update("UPDATE ringshard.move SET id = gen_random_uuid(), state = 'PLANNED' WHERE id = ?", move.id());
        new Catalog(home).changed();
    }

    public void setState(Move move, Move.State state) {
        home.update("UPDATE ringshard.move SET state = ? WHERE id = ?", state.name(), move.id());
        if (!state.isUnderWay()) {
            new Catalog(home).changed(); // It may have been the last with copies.
        }
    }

    public void setError(Move move, String error) {
        home.update("UPDATE ringshard.move SET error = coalesce(error, ?) WHERE id = ?", error, move.id());
    }

    public void setPause(Move move, double millis) {
        home.update("UPDATE ringshard.move SET pause_millis = ? WHERE id = ?", millis, move.id());
    }

    /** Tells routers to take the checked path for the move's ranges. Returns the number that they must honour. */
    public long announce(Move move) {

        home.update("UPDATE ringshard.move SET announced = true, state = 'HANDING_OVER' WHERE id = ?", move.id());
        return announce();
    }

    /** Makes routers read the catalog, and returns the number that they honour once no work relies on what it said before. */
    public long announce() {
        long number =
                home.number("UPDATE ringshard.cluster SET announcement = announcement + 1 RETURNING announcement");
        new Catalog(home).changed();
        return number;
    }

    public void withdraw(Move move) {
        if (home.update("UPDATE ringshard.move SET announced = false WHERE id = ? AND announced", move.id()) > 0) {
            new Catalog(home).changed();
        }
    }

    /** Publishes the ring that follows the move and ends its announcement. No router may see one without the other. */
    public void publish(Move move) {
        Catalog catalog = new Catalog(home);
        catalog.lock();
        catalog.publish(catalog.ring().after(move.transfer()));
        home.update("UPDATE ringshard.move SET announced = false, state = 'CLEANING_UP' WHERE id = ?", move.id());
    }

    /** Undoes {@link #publish} with a further ring version, for a move whose source owns the ranges again. */
    public void unpublish(Move move) {
        Catalog catalog = new Catalog(home);
        catalog.lock();
        Transfer reversal = new Transfer(/* source= */ move.target(), /* target= */ move.source(), move.ranges());
        catalog.publish(catalog.ring().after(reversal));
        setState(move, Move.State.HANDING_OVER);
    }
}
