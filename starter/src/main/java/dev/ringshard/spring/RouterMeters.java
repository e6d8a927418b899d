package dev.ringshard.spring;

import com.zaxxer.hikari.metrics.micrometer.MicrometerMetricsTrackerFactory;
import dev.ringshard.router.Router;
import dev.ringshard.router.ShardActivity;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;

/** The meters of one application instance: its work on each shard, its pools, its ring and its lease. */
final class RouterMeters implements MeterBinder {

    private final Router router;

    RouterMeters(Router router) {
        this.router = router;
    }

    @Override
    public void bindTo(MeterRegistry registry) {
        Gauge.builder(
                        "ringshard.ring.version",
                        () -> router.view().cluster().ring().version())
                .description("The version of the ring that this instance routes by")
                .register(registry);
        Gauge.builder("ringshard.lease.held", () -> router.view().isLeased() ? 1 : 0)
                .description("1 while the lease is good, and 0 while every statement checks with its shard")
                .register(registry);
        TimeGauge.builder("ringshard.lease.age", () -> router.leaseAge().toMillis(), TimeUnit.MILLISECONDS)
                .description("The time since the lease was last renewed")
                .register(registry);
        router.activity().watch(new MeterSet<ShardActivity>(registry, shard -> countersOf(shard, registry))::follow);
        router.pools().reportTo(new MicrometerMetricsTrackerFactory(registry));
    }

    private static List<Meter> countersOf(ShardActivity shard, MeterRegistry registry) {
        List<FunctionCounter.Builder<LongAdder>> counters = new ArrayList<>();
        counters.add(counter("ringshard.operations", shard.operations(), "Statements and batches for the shard"));
        counters.add(counter(
                "ringshard.redirects", shard.redirects(), "Times that the shard sent a key on to its new owner"));
        for (boolean checked : List.of(true, false)) {
            counters.add(counter(
                            "ringshard.routes",
                            shard.routes(checked),
                            "Times that a key or a fan-out was bound to the shard")
                    .tag("path", checked ? "checked" : "unchecked"));
        }
        for (ShardActivity.Failure kind : ShardActivity.Failure.values()) {
            counters.add(counter(
                            "ringshard.errors",
                            shard.failures(kind),
                            "Failed operations, commits and rollbacks on the shard")
                    .tag("kind", kind.name().toLowerCase(Locale.ROOT)));
        }
        return counters.stream()
                .<Meter>map(counter -> counter.tag("shard", shard.shard()).register(registry))
                .toList();
    }

    private static FunctionCounter.Builder<LongAdder> counter(String name, LongAdder count, String description) {
        return FunctionCounter.builder(name, count, LongAdder::sum).description(description);
    }
}
