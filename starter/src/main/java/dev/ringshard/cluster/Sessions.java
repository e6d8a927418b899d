package dev.ringshard.cluster;

import static java.util.Objects.requireNonNull;

import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Lanes;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.PositionTracker;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Sessions that are opened as they are needed, one a shard, and closed together. */
public final class Sessions implements AutoCloseable, PositionTracker.ShardExecutor {

    private final Connector connector;
    private final Map<String, Session> open = new LinkedHashMap<>();
    private final Map<String, ShardException> refusals = new HashMap<>();

    public Sessions(Connector connector) {
        this.connector = connector;
    }

    public Session home() {
        return open.computeIfAbsent(Connector.HOME, name -> connector.openHome());
    }

    public Session of(Shard shard) {
        ShardException refusal = refusals.get(shard.name());
        if (refusal != null) {
            throw refusal;
        }
        return open.computeIfAbsent(shard.name(), name -> connector.open(name, shard.url()));
    }

    /** Opens a shard's session, and returns the failure if it cannot be opened. */
    public Optional<ShardException> tryOpen(Shard shard) {
        try {
            of(shard);
            return Optional.empty();
        } catch (ShardException e) {
            return Optional.of(e);
        }
    }

    /** Like {@link #tryOpen}, for several shards at once. Returns the failures, in the shards' order. */
    List<ShardException> tryOpenAll(List<Shard> shards) {
        Map<String, Session> opened = new ConcurrentHashMap<>();
        try {
            return Lanes.<Shard, Optional<ShardException>>map(
                            shards.stream()
                                    .filter(shard -> !open.containsKey(shard.name()))
                                    .toList(),
                            shard -> {
                                try {
                                    opened.put(shard.name(), connector.open(shard.name(), shard.url()));
                                    return Optional.empty();
                                } catch (ShardException e) {
                                    return Optional.of(e);
                                }
                            })
                    .stream()
                    .flatMap(Optional::stream)
                    .toList();
        } finally {
            shards.forEach(shard -> open.computeIfAbsent(shard.name(), opened::get));
        }
    }

    /** Returns the sessions of these shards. Each may go to a thread of its own. */
    List<Session> of(List<Shard> shards) {
        return shards.stream().map(this::of).toList();
    }

    /** Closes the shard's session, and makes {@link #of} throw {@code refusal} from now on. */
    void refuse(ShardException refusal) {
        refusals.put(refusal.shard(), refusal);
        requireNonNull(open.remove(refusal.shard())).close();
    }

    /** The sessions of {@code shards} must be open. Any failure is thrown. */
    @Override
    public <T> Map<String, T> execute(Collection<String> shards, Function<Session, T> function) {
        Map<String, T> results = new ConcurrentHashMap<>();
        Lanes.each(
                shards.stream().map(name -> requireNonNull(open.get(name))).toList(),
                session -> results.put(session.shard(), function.apply(session)));
        return results;
    }

    /** Returns the sessions opened so far. */
    public List<Session> all() {
        return List.copyOf(open.values());
    }

    @Override
    public void close() {
        open.values().forEach(Session::close);
    }
}
