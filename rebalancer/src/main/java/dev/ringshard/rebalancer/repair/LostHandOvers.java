package dev.ringshard.rebalancer.repair;

import static java.util.Objects.requireNonNull;

import dev.ringshard.catalog.Move;
import dev.ringshard.cluster.FailoverRecovery;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.MoveCopy;
import dev.ringshard.ownership.Ownership.Side;
import dev.ringshard.ownership.Testimony;
import dev.ringshard.ownership.Testimony.Entry;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Transfer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * The moves of which one end has lost the hand-over in a failover.
 *
 * @param testimonies what the shards will say once {@link FailoverRecovery} has reconciled {@code moves}
 */
record LostHandOvers(List<Move> moves, Map<String, Testimony> testimonies) {

    /** Changes nothing. {@code shards} are those that have one of the {@code stored} testimonies. */
    static LostHandOvers find(List<Session> shards, Map<String, Testimony> stored) {
        Map<String, Session> sessions = shards.stream()
                .filter(shard -> !Identity.FORMAT.isOutdatedOn(shard))
                .collect(Collectors.toMap(Session::shard, shard -> shard));
        LostHandOvers lost = new LostHandOvers(new ArrayList<>(), new TreeMap<>(stored));
        sessions.forEach((name, source) -> {
            for (Entry entry : requireNonNull(stored.get(name)).entries()) {
                Session target = sessions.get(entry.peer());
                if (target == null) {
                    continue;
                }
                Testimony ofTarget = requireNonNull(stored.get(entry.peer()));
                MoveCopy sourceCopy = new MoveCopy(source, entry.move());
                if (ofTarget.says(entry.move(), Side.OPEN)) {
                    if (entry.side() == Side.LEAVING && sourceCopy.wasPromotedDuringHandOver()) {
                        lost.add(name, entry, Side.GONE);
                    }
                } else if (entry.side() == Side.GONE
                        && sourceCopy.exists()
                        && (!ofTarget.says(entry.move(), Side.INCOMING)
                                || new MoveCopy(target, entry.move()).isIncomplete())) {
                    lost.add(name, entry, Side.OPEN);
                }
            }
        });
        return lost;
    }

    /** {@code outcome} is GONE if the source gives the ranges up again, and OPEN if it reclaims them. */
    private void add(String source, Entry entry, Side outcome) {
        Transfer transfer = new Transfer(source, entry.peer(), entry.ranges());
        moves.add(new Move(entry.move(), transfer, entry.plannedOn(), Move.State.HANDING_OVER, null, null));
        Testimony before = requireNonNull(testimonies.get(source));
        boolean reclaims = outcome == Side.OPEN;
        Ranges owned =
                reclaims ? before.owned().plus(entry.ranges()) : before.owned().minus(entry.ranges());
        Entry replacement =
                new Entry(entry.move(), reclaims ? "" : entry.peer(), entry.ranges(), entry.plannedOn(), outcome);
        List<Entry> entries = before.entries().stream()
                .map(each -> each.equals(entry) ? replacement : each)
                .toList();
        testimonies.put(
                source,
                new Testimony(owned, entries, before.witness(), before.referenceVersion(), before.homePosition()));
    }
}
