package dev.ringshard.spring;

import dev.ringshard.cluster.SequenceMonitor;
import dev.ringshard.router.Router;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.config.MeterFilter;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Meters for an application that has Micrometer, and spans for one that has Micrometer Tracing. */
@AutoConfiguration(after = RoutingAutoConfiguration.class)
@ConditionalOnBean(Survey.class)
public final class MetersAutoConfiguration {

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterBinder.class)
    static class Meters {

        @Bean
        @ConditionalOnBean(Router.class)
        RouterMeters ringshardRouterMeters(Router router) {
            return new RouterMeters(router);
        }

        @Bean
        @ConditionalOnBooleanProperty(name = PolledGauges.ENABLED, matchIfMissing = true)
        PolledGauges ringshardClusterMeters(
                Survey survey, RingshardProperties properties, ObjectProvider<Router> application) {
            application.ifAvailable(deployed -> {}); // Its first start makes the catalog.
            return new PolledGauges(properties.lease(), () -> ClusterMeters.of(survey.take()));
        }

        @Bean
        @ConditionalOnBean(SequenceMonitor.class)
        @ConditionalOnBooleanProperty(name = PolledGauges.ENABLED, matchIfMissing = true)
        PolledGauges ringshardSequenceMeters(SequenceMonitor monitor) {
            return new PolledGauges(Duration.ofSeconds(1), () -> SequenceMeters.readValues(monitor));
        }

        /** Spring Boot would time the observations, which are only some of the statements, and keep removed shards' timers. */
        @Bean
        MeterFilter ringshardNoStatementTimers() {
            return MeterFilter.denyNameStartsWith(ObservedTrace.NAME);
        }
    }

    @Bean
    @ConditionalOnClass(name = "io.micrometer.tracing.Tracer")
    @ConditionalOnBean(Router.class)
    SmartInitializingSingleton ringshardTracing(Router router, ObjectProvider<ObservationRegistry> observations) {
        return () ->
                observations.ifUnique(registry -> router.activity().traceWith(() -> ObservedTrace.current(registry)));
    }
}
