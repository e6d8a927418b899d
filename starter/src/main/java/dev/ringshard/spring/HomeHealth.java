package dev.ringshard.spring;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashMap;
import java.util.Map;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.health.contributor.CompositeHealthContributor;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthContributor;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;

/**
 * Spring Boot's {@code db} check of the routing DataSource reaches home alone. Left as it is, home's outage would take
 * every instance out of service, and the other shards' keys with them. {@link ShardsHealth} says when all are down.
 */
final class HomeHealth implements BeanPostProcessor {

    private static final String ROUTING_DATA_SOURCE = "dataSource";

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (!name.equals("dbHealthContributor")) {
            return bean;
        }
        if (bean instanceof CompositeHealthContributor dataSources) {
            Map<String, HealthContributor> each = new LinkedHashMap<>();
            dataSources.forEach(entry -> each.put(entry.name(), entry.contributor()));
            each.computeIfPresent(
                    ROUTING_DATA_SOURCE, (key, db) -> db instanceof HealthIndicator home ? lenient(home) : db);
            return CompositeHealthContributor.fromMap(each);
        }
        return bean instanceof HealthIndicator home ? lenient(home) : bean;
    }

    private static HealthIndicator lenient(HealthIndicator db) {
        Inquiry<Health> inquiry = new Inquiry<>(() -> requireNonNull(db.health()));
        return () -> {
            Health home = inquiry.ask()
                    .orElseGet(() -> Health.down()
                            .withDetail("error", "Home gave no answer in " + Inquiry.PATIENCE.toMillis() + " ms.")
                            .build());
            return home.getStatus().equals(Status.DOWN)
                    ? Health.status(ShardsHealth.DEGRADED)
                            .withDetails(home.getDetails())
                            .build()
                    : home;
        };
    }
}
