package dev.ringshard.commit;

import static java.util.Objects.requireNonNull;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.Trust;
import dev.ringshard.commit.Lookout.Address;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Position;
import dev.ringshard.ownership.PositionStore;
import dev.ringshard.ownership.PositionTracker;
import dev.ringshard.ownership.PositionTracker.ShardExecutor;
import dev.ringshard.ownership.PositionTracker.Verification;
import dev.ringshard.ownership.Witness;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One visit to every shard, which ends the transactions that have been prepared for too long, prunes the decisions,
 * and advances the positions by which restores are detected.
 * It is safe at any time, however many run and wherever one of them freezes.
 */
public final class Sweep implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(Resolver.class);

    /** Home comes last, since its advisory locks may protect rows on the others. */
    private static final String SHARDS = """
            SELECT id, listed.* FROM ringshard.cluster, (
                SELECT name, url, prepares, true AS member, problem FROM ringshard.shard WHERE ready
                UNION SELECT name, url, true, false, NULL FROM ringshard.former_shard WHERE now() < watched_until) listed
            ORDER BY name = 'home'
            """;

    private record Listed(
            Address address,
            boolean prepares,
            boolean member,
            @Nullable String refusal) {}

    private record Found(
            List<Prepared> prepared, boolean prepares, long revision, Map<String, Position> peerPositions) {}

    private final Lookout lookout;
    private final Duration grace;
    private final PositionTracker positions = new PositionTracker();

    /** A transaction that has been prepared for less than {@code grace} is left to its committer. */
    public Sweep(Connector connector, Duration grace) {
        this.lookout = new Lookout(connector, "ringshard-resolver");
        this.grace = grace;
    }

    /** Returns whether it did all that there was to do, on every shard of the cluster. */
    public boolean run(Session home) {
        Decisions decisions = new Decisions(home);
        // First the mark, then the shards: a transaction from before it that they do not list is finished for good.
        String mark = decisions.mark();
        List<Listed> shards = home.list(
                SHARDS,
                (row, n) -> new Listed(
                        new Address(row.getObject(1, UUID.class), row.getString(2), row.getString(3)),
                        row.getBoolean(4),
                        row.getBoolean(5),
                        row.getString(6)));
        Map<Address, Found> answers = lookout.ask(
                shards.stream().map(Listed::address).distinct().toList(),
                shard -> new Found(
                        Prepared.on(shard, shards.getFirst().address().cluster()),
                        Capacity.prepares(shard),
                        Witness.revisionOn(shard),
                        new PositionStore(shard).readPeerPositions()));
        requireNewestCatalog(home, answers);
        ShardExecutor executor = createExecutor(shards);
        List<String> verifiedShards = verifyPositions(home, shards, answers, executor);
        tellRevision(home, answers);
        Set<GlobalId> overdue = answers.values().stream()
                .flatMap(found -> found.prepared().stream())
                .filter(prepared -> prepared.age().compareTo(grace) >= 0)
                .map(Prepared::id)
                .collect(Collectors.toSet());
        Set<String> unfinished = new HashSet<>();
        for (Listed shard : shards) {
            String name = shard.address().shard();
            Found found = answers.get(shard.address());
            boolean waitsForOthers = name.equals(Connector.HOME) && !unfinished.isEmpty();
            boolean finished = found != null
                    && resolve(
                            decisions,
                            shard.address(),
                            found.prepared().stream()
                                    .map(Prepared::id)
                                    .filter(overdue::contains)
                                    .filter(id -> !(waitsForOthers && decisions.commitsOnAny(id, unfinished)))
                                    .toList());
            if (shard.member() && !finished) {
                unfinished.add(name);
            }
            if (shard.member() && found != null && found.prepares() != shard.prepares()) {
                Capacity.note(home, name, found.prepares());
            }
        }
        decisions.prune(
                mark,
                answers.values().stream()
                        .flatMap(found -> found.prepared().stream())
                        .map(prepared -> prepared.id().id())
                        .toList(),
                shards.stream()
                        .map(Listed::address)
                        .filter(shard -> !answers.containsKey(shard))
                        .map(Address::shard)
                        .toList());
        positions.advance(home, verifiedShards, executor);
        // A session on a former shard would keep its database from being dropped.
        lookout.keepOnly(
                shards.stream().filter(Listed::member).map(Listed::address).toList());
        return unfinished.isEmpty();
    }

    /** Throws if the catalog has gone back in time, since a missing decision then does not mean "roll back". */
    private static void requireNewestCatalog(Session home, Map<Address, Found> answers) {
        Trust trust = new Trust(home);
        trust.require();
        long revision = new Catalog(home).revision();
        answers.forEach((shard, found) -> {
            if (found.revision() > revision) {
                throw trust.withdraw(Witness.knowsBetter(shard.shard()));
            }
        });
    }

    private ShardExecutor createExecutor(List<Listed> shards) {
        return new ShardExecutor() {
            @Override
            public <T> Map<String, T> execute(Collection<String> names, Function<Session, T> function) {
                Set<String> selected = Set.copyOf(names);
                List<Address> addresses = shards.stream()
                        .filter(shard -> shard.member()
                                && selected.contains(shard.address().shard()))
                        .map(Listed::address)
                        .toList();
                return lookout.ask(addresses, function).entrySet().stream()
                        .collect(Collectors.toMap(answer -> answer.getKey().shard(), Map.Entry::getValue));
            }
        };
    }

    /** Returns the members other than home that have lost nothing, and removes the other members from {@code answers}. */
    private static List<String> verifyPositions(
            Session home, List<Listed> shards, Map<Address, Found> answers, ShardExecutor executor) {
        List<Listed> members = shards.stream()
                .filter(shard -> shard.member()
                        && answers.containsKey(shard.address())
                        && !shard.address().shard().equals(Connector.HOME))
                .toList();
        Verification verification = PositionTracker.verify(
                home,
                members.stream()
                        .collect(Collectors.toMap(
                                shard -> shard.address().shard(),
                                shard -> requireNonNull(answers.get(shard.address()))
                                        .peerPositions())),
                executor);
        for (Listed shard : members) {
            String name = shard.address().shard();
            ShardException refusal = verification.refused().get(name);
            if (!verification.current().contains(name)) {
                answers.remove(shard.address());
            } else if (shard.refusal() != null) {
                new Catalog(home).noteRefusal(name, null);
            }
            if (refusal != null && shard.refusal() == null) {
                log.error("{}", refusal.getMessage());
                new Catalog(home).noteRefusal(name, refusal.getMessage());
            }
        }
        return verification.current();
    }

    /** Tells the shards how far the catalog has come. */
    private void tellRevision(Session home, Map<Address, Found> answers) {
        long revision = new Catalog(home).revision();
        List<Address> behind = answers.entrySet().stream()
                .filter(answer -> answer.getValue().revision() < revision)
                .map(Map.Entry::getKey)
                .toList();
        if (!behind.isEmpty()) {
            Witness witness = Witness.ofCatalog(home);
            lookout.ask(behind, shard -> {
                witness.tell(shard);
                return true;
            });
        }
    }

    private boolean resolve(Decisions decisions, Address shard, List<GlobalId> overdue) {
        Map<GlobalId, Boolean> outcomes = new LinkedHashMap<>();
        boolean complete = true;
        for (GlobalId id : overdue) {
            try {
                outcomes.put(id, decisions.settle(id));
            } catch (ShardException e) {
                if (!e.isLockTimeout()) {
                    throw e;
                }
                complete = false; // Home is still committing the decision.
            }
        }
        return (outcomes.isEmpty()
                        || lookout.ask(List.of(shard), session -> endAll(session, outcomes))
                                .containsValue(true))
                && complete;
    }

    private static boolean endAll(Session shard, Map<GlobalId, Boolean> outcomes) {
        boolean complete = true;
        for (Map.Entry<GlobalId, Boolean> outcome : outcomes.entrySet()) {
            String gid = outcome.getKey().on(shard.shard());
            try {
                if (shard.jdbc(connection -> Prepared.end(connection, gid, outcome.getValue()))) {
                    log.info("{} {}, which was in doubt", outcome.getValue() ? "Committed" : "Rolled back", gid);
                }
            } catch (ShardException e) {
                log.warn("Cannot end {} now. {}", gid, e.getMessage());
                complete = false;
            }
        }
        return complete;
    }

    /** Closes its sessions. The next run opens them again. */
    void rest() {
        lookout.keepOnly(List.of());
    }

    @Override
    public void close() {
        lookout.close();
    }
}
