package dev.ringshard.spring;

import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariConfig;
import dev.ringshard.SetupException;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Login;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.standby.StandbyLists;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails;
import org.springframework.core.env.ConfigurableEnvironment;

/** Turns configuration, as people write it, into what the core takes. */
final class Settings {

    private final RingshardProperties properties;
    private final NamedEntries tables;
    private final Map<String, RingshardProperties.ShardProperties> shards;
    private final HikariConfig pool;
    private final Login home;

    Settings(
            RingshardProperties properties,
            ConfigurableEnvironment environment,
            @Nullable JdbcConnectionDetails details) {
        this.properties = properties;
        this.tables = new NamedEntries(environment, "tables", false);
        this.shards = new NamedEntries(environment, "shards", true).bind(RingshardProperties.ShardProperties.class);
        Binder binder = Binder.get(environment);
        this.pool = binder.bindOrCreate("spring.datasource.hikari", Bindable.of(HikariConfig.class));
        String url = details != null ? details.getJdbcUrl() : either(pool.getJdbcUrl(), binder, "url");
        if (url == null || url.isBlank()) {
            throw new SetupException("spring.datasource.url is not set.", "Give the JDBC URL of the home database.");
        }
        this.home = new Login(
                ShardUrl.parse(url, "spring.datasource.url"),
                details != null ? details.getUsername() : either(pool.getUsername(), binder, "username"),
                details != null ? details.getPassword() : either(pool.getPassword(), binder, "password"));
    }

    private static @Nullable String either(@Nullable String poolValue, Binder binder, String name) {
        return poolValue != null
                ? poolValue
                : binder.bind("spring.datasource." + name, String.class).orElse(null);
    }

    HikariConfig pool() {
        return pool;
    }

    Connector connector() {
        Map<String, Login> others = new HashMap<>();
        shards.forEach((name, shard) -> {
            if (!name.equals(Connector.HOME)) {
                others.put(name, new Login(urlOf(name, shard), shard.username(), shard.password()));
            } else if (shard.url() != null || shard.username() != null || shard.password() != null) {
                throw new SetupException(
                        "ringshard.shards.home has a url or credentials.",
                        "Give them as spring.datasource.*. Only home's weight and standbys belong here.");
            }
        });
        Properties driver = new Properties();
        pool.getDataSourceProperties().forEach((name, value) -> driver.setProperty(name.toString(), value.toString()));
        if (pool.getSchema() != null) {
            driver.setProperty("currentSchema", Sql.name(pool.getSchema()));
        }
        return new Connector(home, others, driver);
    }

    /** Returns home, and then each shard that has a URL. */
    List<Shard> shards() {
        RingshardProperties.ShardProperties own = shards.get(Connector.HOME);
        List<Shard> wanted = new ArrayList<>(
                List.of(Shard.wanted(Connector.HOME, requireNonNull(home.url()), own == null ? 1 : own.weight())));
        shards.forEach((name, shard) -> {
            ShardUrl url = urlOf(name, shard);
            if (url != null) {
                wanted.add(Shard.wanted(name, url, shard.weight()));
            } else if (!name.equals(Connector.HOME)
                    && shard.username() == null
                    && shard.password() == null
                    && shard.standbys() == null) {
                throw new SetupException("ringshard.shards." + name + " has no url.", "Give its JDBC URL.");
            }
        });
        return wanted;
    }

    /** Returns the standbys of each shard whose configuration speaks of them. */
    Map<String, List<ShardUrl>> standbys() {
        Map<String, List<ShardUrl>> lists = new HashMap<>();
        shards.forEach((name, shard) -> {
            if (shard.standbys() != null) {
                String origin = "An entry of ringshard.shards." + name + ".standbys";
                // Spring has split at every comma, also at one inside a URL.
                lists.put(
                        name,
                        StandbyLists.parse(String.join(",", shard.standbys()), url -> ShardUrl.parse(url, origin)));
            }
        });
        return lists;
    }

    TableSettings tables() {
        Map<String, String> keys = tables.bind(String.class);
        if (keys.isEmpty()) {
            throw new SetupException(
                    "ringshard.tables is empty.",
                    "List each table to shard with its key column, such as ringshard.tables.orders=customer_id.");
        }
        return new TableSettings(
                keys,
                properties.referenceTables().stream()
                        .filter(name -> !name.isBlank())
                        .toList(),
                properties.globallyUnique(),
                tables.fromVariables());
    }

    private static @Nullable ShardUrl urlOf(String name, RingshardProperties.ShardProperties shard) {
        return shard.url() == null ? null : ShardUrl.parse(shard.url(), "ringshard.shards." + name + ".url");
    }
}
