package dev.ringshard.spring;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.mock.env.MockEnvironment;

class MisplacedPropertiesTest {

    private static final String URL = "jdbc:postgresql://db1/shop";

    @ConfigurationProperties("shards.legacy")
    record LegacyShard(String url) {}

    @ParameterizedTest
    @ValueSource(
            strings = {
                "shards.s2.url=URL",
                "shards.s2.url=${database}",
                "shards[0].url=URL",
                "shards.home.weight=0",
                "shards.s1.password=secret",
                "spring.shards.s2.url=URL",
                "spring.datasource.shards.s2.url=URL",
                "management.shards.s2.standbys[0]=URL",
                "spring.ringshard.tables.orders=customer_id",
                "reference-tables[0]=countries",
                "maxStandbyLag=1s",
                "ringshards.tables.orders=customer_id",
                "ringhsard.lease=5s"
            })
    void misplacedPropertyIsNamedWithoutItsValue(String line) {
        assertThatThrownBy(() -> checkProperty(line))
                .hasMessageContaining(line.substring(0, line.indexOf('=')))
                .hasMessageNotContainingAny(URL, "secret");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "shards.count=4",
                "shards.search.url=http://search1",
                "shards.search.weight=2",
                "shards.search.url=${undefined}",
                "shards.legacy.url=URL",
                "shards.referenced.url=URL",
                "app.shards.eu.url=URL",
                "tables.orders=order_id",
                "lease=30d",
                "management.endpoint.shards.access=unrestricted",
                "management.health.ringshard.enabled=false",
                "management.metrics.enable.ringshard.lease=false",
                "logging.level.dev.ringshard=debug"
            })
    void propertyOfTheApplicationIsAccepted(String line) {
        checkProperty(line);
    }

    private static void checkProperty(String line) {
        String[] sides = line.replace("URL", URL).split("=", 2);
        MockEnvironment environment = new MockEnvironment()
                .withProperty("database", URL)
                .withProperty("ringshard.shards.s1.url", "${shards.referenced.url}")
                .withProperty(sides[0], sides[1]);
        DefaultListableBeanFactory beans = new DefaultListableBeanFactory();
        beans.registerBeanDefinition("legacy", new RootBeanDefinition(LegacyShard.class));
        new MisplacedProperties(environment, beans).requireNone();
    }
}
