package dev.ringshard.router;

import static java.util.Objects.requireNonNull;

import dev.ringshard.catalog.TrafficLog;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ring.KeyFamily;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes a router's sample to the catalog, where a rebalancer adds up those of all routers. */
final class TrafficReporter implements Runnable {

    private static final Logger log = LoggerFactory.getLogger(TrafficReporter.class);
    private static final int NAMED_KEYS = 100;

    private final Connector connector;
    private final KeyFamily family;
    private final TrafficSampler sampler;

    TrafficReporter(Connector connector, KeyFamily family, TrafficSampler sampler) {
        this.connector = connector;
        this.family = family;
        this.sampler = sampler;
    }

    @Override
    public void run() {
        TrafficSampler.Window window = sampler.drain();
        if (window.keys().isEmpty()) {
            return;
        }
        List<Map.Entry<Key.Token, Long>> hottestFirst =
                window.keys().stream()
                        .collect(Collectors.groupingBy(key -> key, Collectors.counting()))
                        .entrySet()
                        .stream()
                        .sorted(Map.Entry.<Key.Token, Long>comparingByValue().reversed())
                        .toList();
        try (Session home = connector.openSharedHome()) {
            new TrafficLog(home)
                    .add(
                            window.weight(),
                            hottestFirst.stream()
                                    .mapToInt(each -> each.getKey().value())
                                    .toArray(),
                            hottestFirst.stream()
                                    .mapToLong(each -> each.getValue() * window.weight())
                                    .toArray(),
                            hottestFirst.stream()
                                    .limit(NAMED_KEYS)
                                    .map(each -> family.text(
                                            requireNonNull(each.getKey().given())))
                                    .toArray(String[]::new));
        } catch (RuntimeException e) {
            // The lease keeper reports an outage, and the message of this failure could quote a key.
            log.debug("A sample of the traffic is dropped: {}", e.getClass().getName());
        }
    }
}
