package dev.ringshard.rebalancer.placement;

import dev.ringshard.SetupException;
import dev.ringshard.rebalancer.placement.Load.Piece;
import dev.ringshard.ring.Range;
import java.util.List;
import java.util.Locale;

/** Says why a load cannot be packed under its bound. {@code total} is the load that is shared out. */
record Refusals(BoundedLoadPlacement placement, double total) {

    SetupException pinnedAboveBound(Bin bin, Piece heaviest) {
        return new SetupException(
                "The keys that are pinned to shard %s have %s, and it may have %s. The heaviest is %s."
                        .formatted(bin.shard, part(bin.fixed), part(bin.bound()), name(heaviest)),
                "Release or move one, or raise epsilon or the shard's weight. With weight 0 it has no bound.");
    }

    SetupException noRoom(Piece piece, String owner, List<Bin> targets) {
        double highest = targets.stream().mapToDouble(Bin::bound).max().orElseThrow();
        return new SetupException(
                "With epsilon %s no shard may have more than %s. But %s, on shard %s, has %s%s."
                        .formatted(
                                placement.epsilon(),
                                part(highest),
                                name(piece),
                                owner,
                                part(piece.load()),
                                piece.load() > highest ? "" : ", and no room was found for it beside the heavier keys"),
                "Raise epsilon or a shard's weight, or move the key to a shard of weight 0 through /actuator/keys.");
    }

    private static String name(Piece piece) {
        Range range = piece.range();
        if (piece.key() != null) {
            return "key '" + piece.key() + "'";
        }
        return (range.size() == 1 ? "a key in slot " : "a part of slot ") + Slots.of(range.from());
    }

    private String part(double load) {
        return String.format(
                Locale.ROOT,
                "%.1f%% of the %s",
                100 * load / total,
                placement.load().by());
    }
}
