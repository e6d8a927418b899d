package dev.ringshard.rebalancer.placement;

import dev.ringshard.SetupException;
import dev.ringshard.rebalancer.placement.Load.Piece;
import dev.ringshard.ring.Ring;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One try at fitting a load under its bound. A light piece always fits on a shard that is at or below its share, and
 * there always is one. So only the heavy pieces can fail to fit, and they are placed first.
 */
final class Packing {

    /** A key with less traffic than this part of a light piece's limit may owe its rank to the chance of sampling. */
    private static final double HOT = 1.0 / 16;

    private static final class Item {
        final Piece piece;
        Bin bin;

        Item(Piece piece, Bin bin) {
            this.piece = piece;
            this.bin = bin;
        }

        double load() {
            return piece.load();
        }

        void moveTo(Bin target) {
            bin.load -= load();
            target.load += load();
            bin = target;
        }
    }

    private final BoundedLoadPlacement placement;
    private final Ring current;
    private final Map<String, Bin> bins = new TreeMap<>(Weights.ORDER);
    private final List<Bin> targets;
    private final List<Item> movable = new ArrayList<>();
    private final List<Item> pinned = new ArrayList<>();
    private final Refusals refusals;
    private final double light;

    Packing(BoundedLoadPlacement placement, Ring current, Map<String, Double> weights) {
        this.placement = placement;
        this.current = current;
        Map<String, Double> shares = Weights.shares(weights);
        double total = placement
                .load()
                .pieces()
                .filter(piece -> !isPinned(piece) || shares.containsKey(ownerOf(piece)))
                .mapToDouble(Piece::load)
                .sum();
        shares.forEach((shard, share) -> bins.put(shard, new Bin(placement, shard, share * total)));
        targets = List.copyOf(bins.values());
        refusals = new Refusals(placement, total);
        light = Bin.AIM * placement.epsilon() * total * Collections.min(shares.values());
        placement.load().pieces().forEach(piece -> {
            Bin bin = bins.computeIfAbsent(ownerOf(piece), shard -> new Bin(placement, shard, 0));
            bin.load += piece.load();
            bin.fixed += isPinned(piece) ? piece.load() : 0;
            (isPinned(piece) ? pinned : movable).add(new Item(piece, bin));
        });
    }

    /**
     * Places the heavy pieces, heaviest first, and returns the refusal if one fits nowhere. They stay where they can, or
     * without {@code stay} go where they fit most tightly, which moves more and fails less.
     */
    Optional<SetupException> placeHeavy(boolean stay) {
        for (Item item : heaviestFirst(pinned.stream())) {
            if (targets.contains(item.bin) && item.bin.fixed > item.bin.bound()) {
                return Optional.of(refusals.pinnedAboveBound(item.bin, item.piece));
            }
        }
        Comparator<Bin> preference = stay
                ? Comparator.comparingDouble(bin -> bin.load - bin.bound())
                : Comparator.comparingDouble(bin -> bin.bound() - bin.fixed);
        for (Item item : heaviestFirst(movable.stream().filter(item -> item.load() > light))) {
            Predicate<Bin> fits = bin -> bin.fixed + item.load() <= bin.bound();
            Optional<Bin> target = stay && fits.test(item.bin)
                    ? Optional.of(item.bin)
                    : targets.stream().filter(fits).min(preference.thenComparing(bin -> !bin.equals(item.bin)));
            if (target.isEmpty()) {
                return Optional.of(refusals.noRoom(item.piece, ownerOf(item.piece), targets));
            }
            item.moveTo(target.get());
            item.bin.fixed += item.load();
        }
        return Optional.empty();
    }

    /** Takes from each shard that is above its bound, and everything from one that has no share. */
    void relieve() {
        // Bytes cost the same to move wherever they are, so neighbours go together, which makes few ranges. Traffic
        // takes the fewest rows with it if the hottest keys go.
        ToDoubleFunction<Item> heat = item ->
                placement.load().by() == Measure.TRAFFIC && item.piece.range().size() == 1 && item.load() > HOT * light
                        ? item.load()
                        : 0;
        Map<Bin, List<Item>> held = movable.stream()
                .sorted(Comparator.comparingDouble(heat)
                        .reversed()
                        .thenComparingInt(item -> item.piece.range().from()))
                .collect(Collectors.groupingBy(item -> item.bin));
        for (Bin bin : bins.values()) {
            boolean emptied = !targets.contains(bin);
            if (emptied || bin.load > bin.bound()) {
                relieve(bin, emptied, held.getOrDefault(bin, List.of()));
            }
        }
    }

    private void relieve(Bin bin, boolean emptied, List<Item> items) {
        Bin last = null;
        for (Item item : items) {
            boolean needed = emptied || (bin.load > bin.bound() && item.load() <= light);
            if (needed || item.load() < bin.load - (bin.aim() - bin.doubt())) {
                Bin target = last != null && last.load + item.load() <= last.share
                        ? last
                        : Collections.min(targets, Comparator.comparingDouble(each -> each.load - each.aim()));
                if (needed || target.load + item.load() <= target.aim() - target.doubt()) {
                    item.moveTo(target);
                    last = target;
                }
            } else if (bin.load <= bin.bound() - bin.doubt()) {
                return;
            }
        }
    }

    /** The keys come after the stretches in which they lie, and so prevail. */
    Ring toRing() {
        Draft draft = new Draft(current);
        Stream.concat(movable.stream(), pinned.stream())
                .forEach(item -> draft.give(item.piece.range(), item.bin.shard));
        return draft.toRing(current.version() + 1);
    }

    private boolean isPinned(Piece piece) {
        return piece.range().size() == 1
                && placement.pinned().contains(piece.range().from());
    }

    private String ownerOf(Piece piece) {
        return current.ownerOf(piece.range().from());
    }

    private static List<Item> heaviestFirst(Stream<Item> items) {
        return items.sorted(Comparator.comparingDouble(Item::load)
                        .reversed()
                        .thenComparingInt(item -> item.piece.range().from()))
                .toList();
    }
}
