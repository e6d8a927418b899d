package dev.ringshard.rebalancer.actuator;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.rebalancer.job.JobDesk;
import dev.ringshard.rebalancer.job.KeyDesk;
import dev.ringshard.rebalancer.job.Rebalancer;
import dev.ringshard.rebalancer.job.ShardDesk;
import dev.ringshard.rebalancer.repair.Audit;
import dev.ringshard.rebalancer.repair.Rebuild;
import dev.ringshard.router.Router;
import dev.ringshard.spring.RingshardProperties;
import dev.ringshard.spring.RoutingAutoConfiguration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.autoconfigure.endpoint.web.CorsEndpointProperties;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Runs a rebalancer in this process, and offers its endpoints. */
@AutoConfiguration(after = RoutingAutoConfiguration.class)
@EnableConfigurationProperties(KeyAccess.class)
public final class RebalancerAutoConfiguration {

    private static final Logger log = LoggerFactory.getLogger(Rebalancer.class);

    @Bean(initMethod = "start")
    Rebalancer ringshardRebalancer(
            Connector connector, RingshardProperties properties, ObjectProvider<Router> application) {
        application.ifAvailable(deployed -> {}); // An application's own deployment comes first.
        return new Rebalancer(
                connector, properties.leaderLease(), (move, milestone) -> log.trace("{}: {}", move, milestone));
    }

    @Bean
    @ConditionalOnAvailableEndpoint
    ShardsEndpoint shardsEndpoint(Connector connector, RingshardProperties properties) {
        return new ShardsEndpoint(new ShardDesk(connector, properties.maxStandbyLag()));
    }

    @Bean
    @ConditionalOnAvailableEndpoint
    RebalanceEndpoint rebalanceEndpoint(Connector connector, KeyAccess keys) {
        return new RebalanceEndpoint(new JobDesk(connector), keys);
    }

    @Bean
    @ConditionalOnAvailableEndpoint
    KeysEndpoint keysEndpoint(Connector connector, KeyAccess keys) {
        return new KeysEndpoint(new KeyDesk(connector), keys);
    }

    @Bean
    @ConditionalOnAvailableEndpoint
    AuditEndpoint ringshardAuditEndpoint(Connector connector) {
        return new AuditEndpoint(new Audit(connector));
    }

    @Bean
    @ConditionalOnAvailableEndpoint
    CatalogEndpoint ringshardCatalogEndpoint(Connector connector, RingshardProperties properties) {
        return new CatalogEndpoint(new Rebuild(connector, properties.lease()));
    }

    @Bean
    KnownFieldsOnly ringshardKnownFieldsOnly() {
        return new KnownFieldsOnly();
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.web.servlet.HandlerExceptionResolver")
    @EnableConfigurationProperties(CorsEndpointProperties.class)
    static class WebMvc {

        @Bean
        UnreadableBodies ringshardUnreadableBodies() {
            return new UnreadableBodies();
        }

        @Bean
        OwnSiteOnly ringshardOwnSiteOnly(CorsEndpointProperties cors) {
            return new OwnSiteOnly(cors.toCorsConfiguration());
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = {"org.springframework.web.servlet.HandlerMapping", "tools.jackson.databind.JsonNode"})
    static class WebMvcJson {

        @Bean
        StrictJsonBodies ringshardStrictJsonBodies() {
            return new StrictJsonBodies();
        }

        @Bean
        StandbyArrays ringshardStandbyArrays() {
            return new StandbyArrays();
        }
    }
}
