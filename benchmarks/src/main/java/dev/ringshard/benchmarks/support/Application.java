package dev.ringshard.benchmarks.support;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.actuator.RebalancerAutoConfiguration;
import dev.ringshard.testkit.Database;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** A Spring Boot application with the starter at its default settings. */
@EnableAutoConfiguration(exclude = RebalancerAutoConfiguration.class)
public final class Application {

    private Application() {}

    /** The databases have the tables already. The first is home. */
    public static ConfigurableApplicationContext start(List<Database> shards) {
        return start(shards, Shop.KEY_COLUMNS);
    }

    public static ConfigurableApplicationContext start(
            List<Database> shards, Map<String, String> keyColumns, Class<?>... beans) {
        Map<String, Object> properties = new HashMap<>(properties(shards, keyColumns));
        properties.put("spring.main.banner-mode", "off");
        properties.put("spring.flyway.enabled", false);
        return new SpringApplicationBuilder(Application.class)
                .sources(beans)
                .properties(properties)
                .run();
    }

    /** Returns the settings that name the databases and the sharded tables. With one database and no table, they are a plain pool's. */
    public static Map<String, String> properties(List<Database> shards, Map<String, String> keyColumns) {
        Database home = shards.getFirst();
        Map<String, String> properties = new HashMap<>(Map.of(
                "spring.datasource.url",
                home.url(),
                "spring.datasource.username",
                home.username(),
                "spring.datasource.password",
                home.password()));
        keyColumns.forEach((table, key) -> properties.put("ringshard.tables." + table, key));
        for (int shard = 1; shard < shards.size(); shard++) {
            properties.put(
                    "ringshard.shards." + shardName(shard) + ".url",
                    shards.get(shard).url());
        }
        return properties;
    }

    public static String shardName(int index) {
        return index == 0 ? "home" : "s" + index;
    }

    public static ClusterState state(Connector connector) {
        try (Session home = connector.openHome()) {
            return new Catalog(home).read();
        }
    }
}
