package dev.ringshard;

import dev.ringshard.spring.PolledGauges;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import javax.sql.DataSource;
import org.springframework.boot.Banner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.support.TransactionTemplate;

/** A running Spring Boot application with the starter and no web server. {@link Cluster#app()} describes one. */
public record App(ConfigurableApplicationContext context) implements AutoCloseable {

    /** The schema of {@link Builder#shop()}. Countries are not sharded. */
    public static final String SHOP = """
            CREATE TABLE customers (id bigint PRIMARY KEY, name text);
            CREATE TABLE orders (id bigserial PRIMARY KEY, customer_id bigint NOT NULL, note text);
            CREATE TABLE countries (code text PRIMARY KEY);
            """;

    public <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    public DataSource dataSource() {
        return bean(DataSource.class);
    }

    public JdbcClient jdbc() {
        return bean(JdbcClient.class);
    }

    public Shards shards() {
        return bean(Shards.class);
    }

    public TransactionTemplate transactions() {
        return bean(TransactionTemplate.class);
    }

    /** Returns the lowest positive integer key that a shard owns. */
    public long keyOn(String shard) {
        return keysOn(shard).findFirst().orElseThrow();
    }

    public LongStream keysOn(String shard) {
        Shards shards = shards();
        return LongStream.range(1, 1_000_000).filter(key -> shards.shardOf(key).equals(shard));
    }

    @Override
    public void close() {
        context.close();
    }

    @EnableAutoConfiguration
    static class Main {}

    /** It can be changed and started again, as a later deployment of the same application. */
    public static final class Builder {

        private final Map<String, Object> properties = new LinkedHashMap<>();
        private final List<Class<?>> sources = new ArrayList<>(List.of(Main.class));
        private final List<Consumer<GenericApplicationContext>> initializers = new ArrayList<>();
        private final Path migrations;

        public Builder() {
            try {
                migrations = Files.createTempDirectory(Files.createDirectories(Path.of("target")), "migrations");
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            property("spring.flyway.locations", "filesystem:" + migrations);
            property("spring.datasource.hikari.minimum-idle", 0);
            property("spring.data.jdbc.repositories.enabled", false);
            property(PolledGauges.ENABLED, false); // Their polling would only slow the tests down.
        }

        /** Sets a property, or with null removes it. */
        public Builder property(String name, Object value) {
            properties.compute(name, (key, old) -> value == null ? null : value.toString());
            return this;
        }

        public Builder table(String table, String keyColumn) {
            return property("ringshard.tables." + table, keyColumn);
        }

        /** Writes or replaces a Flyway file, such as {@code V2__notes.sql}. */
        public Builder migration(String file, String sql) {
            try {
                Files.writeString(migrations.resolve(file), sql);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return this;
        }

        /** Makes this the first migration. */
        public Builder schema(String sql) {
            return migration("V1__schema.sql", sql);
        }

        public Builder shop() {
            return schema(SHOP).table("customers", "id").table("orders", "customer_id");
        }

        /** Adds bean or configuration classes. */
        public Builder beans(Class<?>... classes) {
            sources.addAll(List.of(classes));
            return this;
        }

        public <T> Builder bean(Class<T> type, T bean) {
            return with(context -> context.registerBean(type, () -> bean));
        }

        /** Changes the context before it is refreshed. */
        public Builder with(Consumer<GenericApplicationContext> initializer) {
            initializers.add(initializer);
            return this;
        }

        public App start() {
            StandardEnvironment environment = new StandardEnvironment();
            environment.getPropertySources().addFirst(new MapPropertySource("test", new LinkedHashMap<>(properties)));
            SpringApplication application = new SpringApplication(sources.toArray(Class<?>[]::new));
            application.setEnvironment(environment);
            application.setWebApplicationType(WebApplicationType.NONE);
            application.setBannerMode(Banner.Mode.OFF);
            application.setLogStartupInfo(false);
            application.setRegisterShutdownHook(false);
            application.addInitializers(
                    context -> initializers.forEach(each -> each.accept((GenericApplicationContext) context)));
            return new App(application.run());
        }
    }
}
