package dev.ringshard.rebalancer.job;

import static java.util.Objects.requireNonNull;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.TrafficLog;
import dev.ringshard.cluster.Probe;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.placement.Load;
import dev.ringshard.rebalancer.placement.Load.Piece;
import dev.ringshard.rebalancer.placement.Pinned;
import dev.ringshard.rebalancer.placement.Slots;
import dev.ringshard.rebalancer.plan.Pins;
import dev.ringshard.rebalancer.plan.Scales;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ring;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What operators do with single keys. Its lists hold user data. */
public final class KeyDesk {

    private static final int LISTED = 20;

    /** {@code statements} ran under the key in the last five minutes, and {@code share} is their part of all that had one. */
    public record HotKey(String key, int token, int slot, String shard, long statements, double share) {}

    /** {@code bytes} is the size of the key's rows without indexes, and {@code share} their part of all shards'. */
    public record LargeKey(String key, int token, int slot, String shard, long bytes, double share) {}

    /** {@code problems} names the shards that are missing from the list. */
    public record Largest(List<LargeKey> keys, List<String> problems) {}

    /** A key is {@code arrived} once its move has been handed over. */
    public record PinnedKey(String key, int token, int slot, String shard, boolean arrived) {}

    private final Connector connector;
    private final JobDesk jobs;

    public KeyDesk(Connector connector) {
        this.connector = connector;
        this.jobs = new JobDesk(connector);
    }

    public List<HotKey> hottest() {
        try (Session home = connector.openHome()) {
            ClusterState cluster = new Catalog(home).require();
            return home.transaction("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", () -> {
                long total = new TrafficLog(home).total();
                return new Scales(cluster, Pinned.NONE, true)
                        .hottest(home, LISTED).stream()
                                .map(key -> view(cluster, key, (double) total, HotKey::new))
                                .toList();
            });
        }
    }

    public Largest largest() {
        ClusterState cluster = cluster();
        Scales scales = new Scales(cluster, Pinned.NONE, true);
        Collection<Probe.Result<Load>> answers = Probe.each(
                        connector,
                        cluster.id(),
                        cluster.ring().rangesByShard().keySet().stream()
                                .map(cluster::shard)
                                .toList(),
                        shard -> {
                            shard.execute("SET statement_timeout = '5s'"); // The probe waits no longer.
                            return scales.largest(shard, LISTED);
                        })
                .values();
        List<Load> loads = answers.stream()
                .map(Probe.Result::value)
                .filter(Objects::nonNull)
                .toList();
        double total = loads.stream().mapToDouble(Load::total).sum();
        return new Largest(
                loads.stream()
                        .flatMap(load -> load.keys().stream())
                        .sorted(Comparator.comparingDouble(Piece::load).reversed())
                        .limit(LISTED)
                        .map(key -> view(cluster, key, total, LargeKey::new))
                        .toList(),
                answers.stream()
                        .map(Probe.Result::error)
                        .filter(Objects::nonNull)
                        .toList());
    }

    public List<PinnedKey> pinned() {
        try (Session home = connector.openHome()) {
            Ring ring = new Catalog(home).require().ring();
            return new Pins(home)
                    .all().stream()
                            .map(pin -> new PinnedKey(
                                    pin.key(), pin.token(), Slots.of(pin.token()), pin.shard(), pin.isInForceOn(ring)))
                            .toList();
        }
    }

    /** Starts the job that moves a key to a shard, where it then stays. */
    public Job pin(String key, String shard, @Nullable Double megabytesPerSecond) {
        KeyFamily family = cluster().family();
        Pins.Pin pin = new Pins.Pin(family.token(key), family.text(key), shard);
        return jobs.start(
                planner -> planner.move(pin.token(), shard), megabytesPerSecond, home -> new Pins(home).add(pin));
    }

    /** Leaves a key to the next rebalance. Returns whether it was pinned. */
    public boolean release(String key) {
        try (Session home = connector.openHome()) {
            return new Pins(home).release(new Catalog(home).require().family().token(key));
        }
    }

    private ClusterState cluster() {
        try (Session home = connector.openHome()) {
            return new Catalog(home).require();
        }
    }

    private interface View<T> {
        T of(String key, int token, int slot, String shard, long load, double share);
    }

    private static <T> T view(ClusterState cluster, Piece key, double total, View<T> view) {
        int token = key.range().from();
        return view.of(
                requireNonNull(key.key()),
                token,
                Slots.of(token),
                cluster.ring().ownerOf(token),
                Math.round(key.load()),
                key.load() / total);
    }
}
