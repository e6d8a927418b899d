package dev.ringshard.testkit;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.support.DefaultSingletonBeanRegistry;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.MapPropertySource;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.test.context.TestContextAnnotationUtils;

/** Carries out {@link AutoConfigureShards}. */
final class ShardsCustomizerFactory implements ContextCustomizerFactory {

    @Override
    public @Nullable ContextCustomizer createContextCustomizer(
            Class<?> test, List<ContextConfigurationAttributes> attributes) {
        AutoConfigureShards wanted = TestContextAnnotationUtils.findMergedAnnotation(test, AutoConfigureShards.class);
        if (wanted != null && wanted.value() < 1) {
            throw new IllegalArgumentException("@AutoConfigureShards needs at least one shard, not " + wanted.value());
        }
        return wanted == null ? null : new Customizer(wanted.value());
    }

    /** A record, since Spring shares a context between tests whose customizers are equal. */
    private record Customizer(int shards) implements ContextCustomizer {

        @Override
        public void customizeContext(ConfigurableApplicationContext context, MergedContextConfiguration configuration) {
            // First, since a context that never starts is never closed, and would keep its server.
            refuseOtherDatabases(
                    context,
                    IntStream.range(1, shards)
                            .mapToObj(i -> "ringshard.shards.s" + i + ".url")
                            .collect(Collectors.toSet()));
            PostgresCluster cluster = PostgresCluster.builder()
                    .durable(false)
                    .setting("max_connections", String.valueOf(100 + 20 * shards))
                    .start();
            // Registered before any bean, it is closed after them all.
            ((DefaultSingletonBeanRegistry) context.getBeanFactory())
                    .registerDisposableBean("ringshardTestServer", cluster::close);

            Database home = cluster.server(0).createDatabase("home");
            Map<String, Database> databases = new LinkedHashMap<>(Map.of("home", home));
            Map<String, Object> properties = new HashMap<>(Map.of(
                    "spring.datasource.url", home.url(),
                    "spring.datasource.username", home.username(),
                    "spring.datasource.password", home.password()));
            for (int i = 1; i < shards; i++) {
                Database shard = cluster.server(0).createDatabase("s" + i);
                databases.put(shard.name(), shard);
                properties.put("ringshard.shards." + shard.name() + ".url", shard.url());
                properties.put("ringshard.shards." + shard.name() + ".username", shard.username());
                properties.put("ringshard.shards." + shard.name() + ".password", shard.password());
            }

            context.getEnvironment()
                    .getPropertySources()
                    .addFirst(new MapPropertySource("ringshardTestShards", properties));
            context.getBeanFactory()
                    .registerSingleton(
                            "shardDatabases",
                            new ShardDatabases(Collections.unmodifiableMap(databases), cluster.server(0)));
        }

        /** A test must never enrol, or migrate, a real database that the application's configuration names. */
        private static void refuseOtherDatabases(ConfigurableApplicationContext context, Set<String> replaced) {
            Pattern url = Pattern.compile(
                    "ringshard\\.shards\\..+\\.(url|standbys(\\.\\d+)?)|spring\\.flyway\\.url|spring\\.datasource\\.hikari\\.jdbc.?url");
            context.getEnvironment().getPropertySources().stream()
                    .filter(EnumerablePropertySource.class::isInstance)
                    .flatMap(source -> Arrays.stream(((EnumerablePropertySource<?>) source).getPropertyNames()))
                    .map(name -> name.toLowerCase(Locale.ROOT)
                            .replaceAll("[_\\[]", ".")
                            .replace("]", ""))
                    .filter(name -> url.matcher(name).matches() && !replaced.contains(name))
                    .findFirst()
                    .ifPresent(name -> {
                        throw new TestkitException(
                                name
                                        + " names a database that @AutoConfigureShards does not replace. Move it to a profile that tests do not use.");
                    });
        }
    }
}
