package dev.ringshard.rebalancer.repair;

import static java.util.Objects.requireNonNull;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.StoredUrl;
import dev.ringshard.ownership.Ownership.Side;
import dev.ringshard.ownership.Testimony;
import dev.ringshard.ownership.Testimony.Entry;
import dev.ringshard.ring.Ranges;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * Works out the ring from what the shards say. Each is believed about itself, except home, whose own record may have
 * been lost or restored with the catalog. Home owns what the newest witness gives it, changed by the moves since.
 */
final class Tiling {

    private record Word(long plannedOn, boolean handedOver, Ranges ranges, String owner) {}

    private final Map<String, Testimony> shards;
    private final Summary newest;
    private final Map<String, Ranges> ranges = new TreeMap<>();

    /** Home is not among the {@code shards} if it has lost its record. */
    Tiling(Map<String, Testimony> shards, Summary newest) {
        this.shards = shards;
        this.newest = newest;
        shards.keySet().forEach(name -> ranges.put(name, claimedBy(name)));
        Ranges home = newest.home();
        for (Word word : words()) {
            home = word.owner().equals(Connector.HOME) ? home.plus(word.ranges()) : home.minus(word.ranges());
        }
        ranges.put(Connector.HOME, home);
    }

    Map<String, Ranges> ranges() {
        return ranges;
    }

    Ranges rangesOf(String shard) {
        return ranges.getOrDefault(shard, Ranges.NONE);
    }

    /** Returns whether the entry is the target's side of a move that stopped just past the point of no return. */
    boolean mustOpen(Entry entry) {
        // The target of an earlier move has opened it. If it says otherwise, it is old and its copy is incomplete.
        return entry.side() == Side.INCOMING
                && entry.plannedOn() >= newest.since()
                && shards.values().stream().anyMatch(shard -> shard.says(entry.move(), Side.GONE));
    }

    /** Returns the ranges that came to home after the time of its own record. */
    Ranges unrecordedOnHome() {
        return shards.containsKey(Connector.HOME)
                ? rangesOf(Connector.HOME).minus(claimedBy(Connector.HOME))
                : Ranges.NONE;
    }

    /** Returns a version that no ring of the cluster has had. Each hand-over made one. */
    long unusedVersion() {
        List<Word> words = words();
        return 1
                + words.size()
                + Math.max(
                        newest.ringVersion(),
                        words.stream().mapToLong(Word::plannedOn).max().orElse(0));
    }

    /** Returns why the ranges do not cover each token exactly once. */
    List<String> problems() {
        List<String> problems = new ArrayList<>();
        Ranges covered = Ranges.NONE;
        for (Map.Entry<String, Ranges> shard : ranges.entrySet()) {
            Ranges twice = covered.intersect(shard.getValue());
            if (!twice.isEmpty()) {
                List<String> claimants = ranges.keySet().stream()
                        .filter(name -> !rangesOf(name).intersect(twice).isEmpty())
                        .toList();
                problems.add(
                        "Shards %s each claim the same %s of the ring. One of them is older than the others: restore it to a later moment."
                                .formatted(String.join(" and ", claimants), percent(twice)));
            }
            covered = covered.plus(shard.getValue());
        }
        if (!covered.equals(Ranges.ALL)) {
            String missing = newest.shards().stream()
                    .filter(member -> member.owns() && !ranges.containsKey(member.name()))
                    .map(member ->
                            member.name() + "=" + StoredUrl.parse(member.url()).url())
                    .collect(Collectors.joining(" "));
            problems.add("No shard owns %s of the ring. ".formatted(percent(Ranges.ALL.minus(covered)))
                    + (missing.isEmpty()
                            ? "A shard is missing from the request, or is older than the others."
                            : "These were last known to own ranges, and are not in the request: " + missing));
        }
        return problems;
    }

    static String percent(Ranges ranges) {
        return new BigDecimal(ranges.share() * 100)
                        .round(new MathContext(3))
                        .stripTrailingZeros()
                        .toPlainString() + "%";
    }

    private Ranges claimedBy(String name) {
        Testimony shard = requireNonNull(shards.get(name));
        return shard.entries().stream()
                .filter(this::mustOpen)
                .map(Entry::ranges)
                .reduce(shard.owned(), Ranges::plus);
    }

    /** Returns the hand-overs that the witness may not know of, oldest first. A job moves a token at most once. */
    private List<Word> words() {
        return shards.entrySet().stream()
                .flatMap(shard -> shard.getValue().entries().stream()
                        .filter(entry -> entry.plannedOn() >= newest.since()
                                && (entry.side() == Side.OPEN || entry.side() == Side.GONE))
                        .map(entry -> new Word(
                                entry.plannedOn(),
                                !entry.peer().isEmpty(),
                                entry.ranges(),
                                entry.side() == Side.OPEN ? shard.getKey() : entry.peer())))
                .distinct()
                // A source that reclaimed its ranges did so before the move was made again.
                .sorted(Comparator.comparingLong(Word::plannedOn).thenComparing(Word::handedOver))
                .toList();
    }
}
