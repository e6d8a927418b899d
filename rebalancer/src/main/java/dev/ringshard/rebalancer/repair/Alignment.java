package dev.ringshard.rebalancer.repair;

import static java.util.Objects.requireNonNull;

import dev.ringshard.catalog.Move;
import dev.ringshard.cluster.Copies;
import dev.ringshard.cluster.FailoverRecovery;
import dev.ringshard.cluster.Settlement;
import dev.ringshard.cluster.StandbyBarrier;
import dev.ringshard.commit.Capacity;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ownership.Ownership.Side;
import dev.ringshard.ownership.Term;
import dev.ringshard.ownership.Testimony;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Transfer;
import dev.ringshard.schema.Guards;
import dev.ringshard.schema.Indexes;
import dev.ringshard.schema.Table;
import java.util.List;
import java.util.UUID;

/** Brings the shards in line with a rebuilt ring: no move under way, no copy, and every index and guard in place. */
record Alignment(Term term, Survey survey, StandbyBarrier standbys) {

    void run() {
        survey.lostHandOvers().forEach(new FailoverRecovery(term)::reconcile);
        // Sources first, as in any settlement: a target lets go of a move only after its source has.
        survey.testimonies()
                .forEach((shard, testimony) -> term.change(
                        shard,
                        side -> testimony.entries().stream()
                                .filter(entry -> entry.side() == Side.LEAVING && !shard.equals(Connector.HOME))
                                .forEach(entry -> side.abort(move(entry, shard, entry.peer())))));
        term.change(Connector.HOME, this::alignHome);
        survey.testimonies().forEach((shard, testimony) -> {
            if (!shard.equals(Connector.HOME)) {
                term.change(shard, side -> endArrivals(shard, testimony, side));
            }
        });
        deleteCopies();
        survey.sessions().forEach(this::tidy);
    }

    private void deleteCopies() {
        List<String> holders = survey.sessions().stream()
                .filter(shard -> survey.tables().stream().anyMatch(table -> survey.copies(shard, table) > 0))
                .map(Session::shard)
                .toList();
        if (!holders.isEmpty()) {
            // A copy may be all that survives a failover of its owner.
            survey.tiling().ranges().keySet().forEach(standbys::awaitWithTimeout);
        }
        for (String name : holders) {
            Ranges foreign = Ranges.ALL.minus(survey.tiling().rangesOf(name));
            Move away = new Move(
                    UUID.randomUUID(),
                    new Transfer(name, "their owners", foreign),
                    0,
                    Move.State.CLEANING_UP,
                    null,
                    null);
            new Copies(term, away, Settlement.Observer.NONE).deleteFrom(name);
            standbys.awaitWithTimeout(name);
        }
    }

    /** In one transaction, so that home never serves ranges by half of an old record. */
    private void alignHome(Ownership home) {
        Testimony testimony = requireNonNull(survey.testimonies().get(Connector.HOME));
        testimony.entries().stream()
                .filter(entry -> entry.side() == Side.LEAVING)
                .forEach(entry -> home.abort(move(entry, Connector.HOME, entry.peer())));
        endArrivals(Connector.HOME, testimony, home);
        Ranges ranges = survey.tiling().rangesOf(Connector.HOME);
        if (!home.owned().equals(ranges)) {
            home.assign(ranges);
        }
    }

    private void endArrivals(String shard, Testimony testimony, Ownership side) {
        for (Testimony.Entry entry : testimony.entries()) {
            if (survey.tiling().mustOpen(entry)) {
                side.open(entry.move());
            } else if (entry.side() == Side.INCOMING) {
                side.drop(move(entry, entry.peer(), shard));
            }
        }
        side.settle();
    }

    private void tidy(Session shard) {
        String name = shard.shard();
        Indexes.restore(term, name, "");
        shard.execute(
                "DELETE FROM ringshard.copied_table; DELETE FROM ringshard.move_copy; DELETE FROM ringshard.change");
        if (term.cluster().shard(name).ready()) {
            // A table that is newer than home's backup gets its guard from the deployment that creates it there.
            new Guards(shard)
                    .install(Table.readAll(shard, term.cluster()).stream()
                            .filter(table -> !table.columns().isEmpty())
                            .toList());
        }
        Capacity.note(survey.home(), shard);
    }

    private static Move move(Testimony.Entry entry, String source, String target) {
        return new Move(
                entry.move(),
                new Transfer(source, target, entry.ranges()),
                entry.plannedOn(),
                Move.State.COPYING,
                null,
                null);
    }
}
