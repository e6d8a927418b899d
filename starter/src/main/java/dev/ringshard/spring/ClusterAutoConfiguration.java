package dev.ringshard.spring;

import dev.ringshard.cluster.SequenceMonitor;
import dev.ringshard.jdbc.Connector;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.context.properties.ConfigurationPropertiesBindHandlerAdvisor;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.ConfigurableEnvironment;

/** What applications and the rebalancer service both have: a way to the shards, the ring endpoint and health. */
@AutoConfiguration
@EnableConfigurationProperties(RingshardProperties.class)
public final class ClusterAutoConfiguration {

    @Bean
    static ConfigurationPropertiesBindHandlerAdvisor ringshardMistypedProperties() {
        return MistypedProperties::new;
    }

    @Bean
    Settings ringshardSettings(
            RingshardProperties properties,
            ConfigurableEnvironment environment,
            ObjectProvider<JdbcConnectionDetails> details,
            ListableBeanFactory beans) {
        new MisplacedProperties(environment, beans).requireNone();
        return new Settings(properties, environment, details.getIfAvailable());
    }

    @Bean
    Connector ringshardConnector(Settings settings) {
        return settings.connector();
    }

    @Bean
    Survey ringshardSurvey(Connector connector) {
        return new Survey(connector);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass({ConditionalOnAvailableEndpoint.class, HealthIndicator.class})
    static class Actuator {

        @Bean
        @ConditionalOnAvailableEndpoint
        RingEndpoint ringEndpoint(Connector connector) {
            return new RingEndpoint(connector);
        }

        @Bean
        @ConditionalOnEnabledHealthIndicator("ringshard")
        ShardsHealth ringshardHealthIndicator(Survey survey, ObjectProvider<SequenceMonitor> sequences) {
            return new ShardsHealth(
                    survey,
                    () -> sequences.stream()
                            .flatMap(monitor -> monitor.getUsages().stream())
                            .toList());
        }

        @Bean
        @ConditionalOnEnabledHealthIndicator("ringshard")
        static HomeHealth ringshardHomeHealth() {
            return new HomeHealth();
        }
    }
}
