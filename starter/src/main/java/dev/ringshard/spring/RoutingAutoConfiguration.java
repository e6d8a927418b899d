package dev.ringshard.spring;

import dev.ringshard.cluster.Deployment;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.cluster.SequenceMonitor;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.router.KeyScope;
import dev.ringshard.router.Router;
import dev.ringshard.routing.RoutingDataSource;
import dev.ringshard.standby.StandbyLists;
import dev.ringshard.standby.StandbyOptions;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import org.flywaydb.core.Flyway;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.flyway.autoconfigure.FlywayAutoConfiguration;
import org.springframework.boot.flyway.autoconfigure.FlywayConnectionDetails;
import org.springframework.boot.flyway.autoconfigure.FlywayMigrationInitializer;
import org.springframework.boot.flyway.autoconfigure.FlywayMigrationStrategy;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Primary;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

/** What an application has: the routing DataSource, the key scope and its advice, and Flyway on every shard. */
@AutoConfiguration(
        after = ClusterAutoConfiguration.class,
        before = {DataSourceAutoConfiguration.class, FlywayAutoConfiguration.class})
public final class RoutingAutoConfiguration {

    @Bean
    Router ringshardRouter(
            Settings settings,
            RingshardProperties properties,
            Connector connector,
            Environment environment,
            ObjectProvider<Flyway> flyway,
            ObjectProvider<FlywayMigrationStrategy> strategy) {
        Migrations migrations =
                FlywayMigrations.of(flyway.getIfUnique(), strategy.getIfAvailable(), connector, environment);
        Map<String, List<ShardUrl>> standbys = settings.standbys();
        new Deployment(connector, migrations, settings.tables(), settings.shards()).run();
        StandbyLists.configure(connector, standbys);
        String name = environment.getProperty("spring.application.name", "application") + " "
                + ManagementFactory.getRuntimeMXBean().getName();
        return new Router(
                name,
                connector,
                migrations,
                settings.pool(),
                properties.lease(),
                new StandbyOptions(properties.maxStandbyLag(), properties.readOnlyOnStandbys()));
    }

    @Bean(initMethod = "start")
    @Lazy(false)
    SequenceMonitor ringshardSequenceMonitor(Connector connector, Router router) {
        return new SequenceMonitor(connector, () -> router.view().cluster());
    }

    @Bean
    KeyScope ringshardShards(ObjectProvider<Router> router) {
        return new KeyScope(SingletonSupplier.of(router::getObject));
    }

    @Bean
    @Primary
    RoutingDataSource dataSource(
            ObjectProvider<Router> router, KeyScope scope, Settings settings, RingshardProperties properties) {
        return new RoutingDataSource(
                SingletonSupplier.of(router::getObject), scope, settings.pool(), properties.gatherLimit());
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static ShardKeyAdvisor ringshardShardKeyAdvisor(ObjectProvider<KeyScope> scope) {
        return new ShardKeyAdvisor(SingletonSupplier.of(scope::getObject));
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static StandbyAdvisor ringshardStandbyAdvisor(ObjectProvider<KeyScope> scope) {
        return new StandbyAdvisor(SingletonSupplier.of(scope::getObject));
    }

    @Bean
    KeyPropagation ringshardKeyPropagation(KeyScope scope) {
        return new KeyPropagation(scope);
    }

    /** Points the Flyway bean at home itself, and not at the routing DataSource. A service connection brings another. */
    @Bean
    @Primary
    FlywayConnectionDetails ringshardFlywayConnectionDetails(Connector connector, Environment environment) {
        return FlywayMigrations.homeDetails(connector, environment);
    }

    /** Takes the place of Spring Boot's, so that whatever waits for migrations waits for all the shards. */
    @Bean
    @ConditionalOnBooleanProperty(name = "spring.flyway.enabled", matchIfMissing = true)
    FlywayMigrationInitializer flywayInitializer(Flyway flyway, Router migrated) {
        return new FlywayMigrationInitializer(flyway, alreadyMigrated -> {});
    }
}
