package dev.ringshard.spring;

import dev.ringshard.jdbc.Threads;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gauges whose values come from the databases. They are read in the background, so that a scrape waits for no shard. A
 * value that could not be read has no gauge, and not an old one.
 */
public final class PolledGauges implements MeterBinder, AutoCloseable {

    /** The property that turns Ringshard's meters off, and with them the polling. */
    public static final String ENABLED = "management.metrics.enable.ringshard";

    private static final Logger log = LoggerFactory.getLogger(PolledGauges.class);
    private static final Duration LONGEST_INTERVAL = Duration.ofSeconds(10);

    /** One gauge. */
    public record Series(String name, @Nullable String unit, String description, Tags tags) {

        public Series(String name, @Nullable String unit, String description) {
            this(name, unit, description, Tags.empty());
        }

        public Series tagged(String key, String value) {
            return new Series(name, unit, description, tags.and(key, value));
        }
    }

    private final Supplier<Map<Series, Number>> source;
    private final long intervalMillis;
    private final List<MeterSet<Series>> bound = new CopyOnWriteArrayList<>();
    private final ScheduledExecutorService poller =
            Executors.newSingleThreadScheduledExecutor(Threads.named("ringshard-meters")::createThread);

    private volatile Map<Series, Number> values = Map.of();

    /** It polls once a lease, and at least every ten seconds. */
    public PolledGauges(Duration lease, Supplier<Map<Series, Number>> source) {
        this.source = source;
        this.intervalMillis = Math.min(lease.toMillis(), LONGEST_INTERVAL.toMillis());
    }

    @Override
    public synchronized void bindTo(MeterRegistry registry) {
        bound.add(new MeterSet<>(
                registry,
                series -> List.of(Gauge.builder(series.name(), () -> values.getOrDefault(series, Double.NaN))
                        .baseUnit(series.unit())
                        .description(series.description())
                        .tags(series.tags())
                        .register(registry))));
        if (bound.size() == 1) {
            Future<?> _ = poller.scheduleWithFixedDelay(this::poll, 0, intervalMillis, TimeUnit.MILLISECONDS);
        }
    }

    private void poll() {
        try {
            show(source.get());
        } catch (RuntimeException e) {
            log.debug("Cannot read the meters' values now", e); // Health and the lease report an outage.
            show(Map.of());
        }
    }

    private void show(Map<Series, Number> read) {
        values = read;
        bound.forEach(meters -> meters.follow(read.keySet()));
    }

    @Override
    public void close() {
        poller.shutdownNow();
    }
}
