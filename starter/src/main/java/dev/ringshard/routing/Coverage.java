package dev.ringshard.routing;

import static java.util.Objects.requireNonNull;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Parallel;
import dev.ringshard.ownership.Holding;
import dev.ringshard.ownership.OwnedRanges;
import dev.ringshard.ownership.OwnedRanges.Answer;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import dev.ringshard.router.Key;
import dev.ringshard.router.Router;
import dev.ringshard.router.View;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Which shard answers for which of a statement's keys, such that each row counts once.
 *
 * <p>While the lease is good and no job has made copies, that is what the ring says, and nothing is asked. Otherwise each
 * shard is asked what it owns, and its rows are filtered to its part of that. A write holds the gates from then on. A
 * read holds nothing, so that no long query keeps a move waiting, and asks again afterwards.
 */
final class Coverage implements AutoCloseable {
    /** Each round follows one finished move, so only shards that disagree could take this many. */
    private static final int ROUNDS = 100;

    /** {@code answer} is what the shard said that it owns, if it was asked. */
    record Part(
            int number, Link link, Ranges ranges, @Nullable Answer answer) {}

    private final OwnedRanges owned;
    private final Binding binding;
    private final Key.Many keys;
    private final boolean needsHome;
    private final boolean gated;
    private List<Link> links = List.of();

    /** The shard of each link, in their order. A link may be to a standby. */
    private Set<String> linked = Set.of();

    private List<Part> parts = List.of();
    private boolean filtered = true;
    private @Nullable View unchecked;

    private Coverage(OwnedRanges owned, Binding binding, Key.Many keys, boolean needsHome, boolean gated) {
        this.owned = owned;
        this.binding = binding;
        this.keys = keys;
        this.needsHome = needsHome;
        this.gated = gated;
    }

    /** With {@code gated}, the connection is in a transaction, and the parts hold until that ends. */
    static Coverage open(Router router, Binding binding, Key.Many keys, boolean needsHome, boolean gated)
            throws SQLException {
        Coverage coverage = new Coverage(router.ownedRanges(), binding, keys, needsHome, gated);
        try {
            if (!coverage.followRing(router)) {
                coverage.askShards(router);
            }
            coverage.links.forEach(link -> link.used = link.inTransaction());
            coverage.parts.forEach(part ->
                    part.link().activity.routes(coverage.unchecked == null).increment());
            return coverage;
        } catch (SQLException | RuntimeException e) {
            coverage.close();
            throw e;
        }
    }

    List<Part> parts() {
        return parts;
    }

    List<Link> links() {
        return links;
    }

    /** Returns whether a shard may hold rows that are not its part. */
    boolean isFiltered() {
        return filtered;
    }

    /** Returns a link for work that one server does. */
    Link oneServer() {
        return needsHome
                ? linkTo(Connector.HOME)
                : links.get(ThreadLocalRandom.current().nextInt(links.size()));
    }

    /** Returns whether every shard had its part all along. Until then, what they answered cannot be trusted. */
    boolean held() throws SQLException {
        if (unchecked != null) {
            return unchecked.isLeased();
        }
        return gated || !Parallel.map(parts, this::stillOwns, () -> {}).contains(false);
    }

    /** A range that left and came back meanwhile was brought by another move, and does not count. */
    private boolean stillOwns(Part part) throws SQLException {
        Answer before = requireNonNull(part.answer());
        Answer now = owned.ask(part.link().shard, part.link().connection);
        if (now.stamp().equals(before.stamp())) {
            return true;
        }
        Set<String> moves = before.holdings().stream().map(Holding::move).collect(Collectors.toSet());
        return now.holdings().stream()
                .filter(holding -> moves.contains(holding.move()))
                .map(Holding::ranges)
                .reduce(part.ranges(), Ranges::minus)
                .isEmpty();
    }

    private boolean followRing(Router router) throws SQLException {
        View view = router.beginFanOut();
        if (view == null) {
            return false;
        }
        unchecked = view;
        Ring ring = view.cluster().ring();
        Set<String> owners = keys.ownersOn(ring);
        link(owners, view);
        // A snapshot from before this view may have copies, or lack what has arrived since.
        if (links.stream().anyMatch(link -> link.inTransaction() && !view.equals(link.joinedUnder))) {
            view.endFanOut();
            unchecked = null;
            return false;
        }
        filtered = false;
        parts = new ArrayList<>();
        for (String shard : owners) {
            Ranges ranges = keys.coversWholeShards()
                    ? ring.rangesOf(shard)
                    : ring.rangesOf(shard).intersect(keys.ranges());
            filtered |= !keys.coversWholeShards() && !ranges.equals(ring.rangesOf(shard));
            parts.add(new Part(parts.size(), linkTo(shard), ranges, null));
        }
        return true;
    }

    private void askShards(Router router) throws SQLException {
        Ring ring = router.view().cluster().ring();
        Set<String> shards = new TreeSet<>(keys.ownersOn(ring));
        for (int round = 0; round < ROUNDS; round++) {
            link(shards, router.view());
            List<Link> asked = shards.stream().map(this::linkTo).toList();
            List<Answer> answers = Parallel.map(
                    asked,
                    link -> gated
                            ? owned.askThroughGate(link.shard, link.connection)
                            : owned.ask(link.shard, link.connection),
                    () -> {});
            Ranges[] shares = new Ranges[asked.size()];
            Ranges unanswered = Ranges.NONE;
            // Comparing with the ring is much quicker than dividing, and enough except around a hand-over.
            if (IntStream.range(0, shares.length)
                    .allMatch(i -> answers.get(i).ranges().equals(ring.rangesOf(asked.get(i).shard)))) {
                Arrays.setAll(shares, i -> answers.get(i).ranges().intersect(keys.ranges()));
            } else {
                unanswered = divide(answers, shares);
            }
            if (unanswered.isEmpty()) {
                parts = new ArrayList<>();
                IntStream.range(0, shares.length)
                        .filter(i -> !shares[i].isEmpty())
                        .forEach(i -> parts.add(new Part(parts.size(), asked.get(i), shares[i], answers.get(i))));
                return;
            }
            shards.add(binding.ownerOf(unanswered.list().getFirst().from()));
        }
        throw Refusals.snapshotTooOld(String.join(" or ", shards));
    }

    /**
     * Fills in each answer's share, and returns the ranges that none has. Two shards may have answered on either side of
     * a hand-over. The newer owner has all that the older has, and more.
     */
    private Ranges divide(List<Answer> answers, Ranges[] shares) {
        List<Map.Entry<Holding, Integer>> holders = new ArrayList<>();
        for (int i = 0; i < shares.length; i++) {
            shares[i] = Ranges.NONE;
            for (Holding holding : answers.get(i).holdings()) {
                holders.add(Map.entry(holding, i));
            }
        }
        holders.sort(Map.Entry.comparingByKey(
                Comparator.comparingLong(Holding::plannedOn).reversed()));
        Ranges left = keys.ranges();
        for (Map.Entry<Holding, Integer> holder : holders) {
            Ranges held = holder.getKey().ranges();
            shares[holder.getValue()] = shares[holder.getValue()].plus(held.intersect(left));
            left = left.minus(held);
        }
        return left;
    }

    private void link(Set<String> shards, View view) throws SQLException {
        unpin();
        Set<String> wanted = shards;
        if (needsHome && !shards.contains(Connector.HOME)) {
            wanted = new TreeSet<>(shards);
            wanted.add(Connector.HOME);
        }
        StandbyReads standbys = unchecked == null ? null : binding.standbys;
        links = binding.joinAll(standbys == null ? wanted : standbys.serversFor(wanted, view), view);
        linked = wanted;
        links.forEach(link -> link.openStatements++);
    }

    private Link linkTo(String shard) {
        int place = 0;
        for (String each : linked) {
            if (each.equals(shard)) {
                return links.get(place);
            }
            place++;
        }
        throw new IllegalStateException("No link to " + shard);
    }

    private void unpin() {
        links.forEach(link -> link.openStatements--);
        links = List.of();
    }

    /** A read needs the ring only until every shard has taken its snapshot. */
    @Override
    public void close() {
        unpin();
        if (unchecked != null && gated) {
            binding.afterTransaction(unchecked::endFanOut);
        } else if (unchecked != null) {
            unchecked.endFanOut();
        }
    }
}
