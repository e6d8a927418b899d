package dev.ringshard.frameworks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.Shards;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.test.context.DynamicPropertyRegistry;

/** The databases of one application: home and s1 to begin with, and s2 and s3 to move to. */
public final class TestShards {
    private static final PostgresCluster SERVER = PostgresCluster.builder()
            .durable(false)
            .setting("max_connections", "300")
            .start();

    private final Map<String, Database> databases = new LinkedHashMap<>();

    public TestShards() {
        for (String name : List.of("home", "s1", "s2", "s3")) {
            databases.put(name, SERVER.server(0).createDatabase());
        }
    }

    public Database get(String shard) {
        return databases.get(shard);
    }

    public Set<String> names() {
        return databases.keySet();
    }

    /** Returns a client that goes around Ringshard. */
    public JdbcClient direct(String shard) {
        return JdbcClient.create(get(shard).dataSource());
    }

    public void configure(DynamicPropertyRegistry properties) {
        configureHome(properties);
        properties.add("ringshard.shards.s1.url", get("s1")::url);
    }

    public void configureHome(DynamicPropertyRegistry properties) {
        properties.add("spring.datasource.url", get("home")::url);
        properties.add("spring.datasource.username", get("home")::username);
        properties.add("spring.datasource.password", get("home")::password);
    }

    /** Checks on the shards themselves that each row is on its key's owner, and that no id is there twice. */
    public void audit(Collection<String> names, Map<String, String> keyColumns, Shards shards) {
        keyColumns.forEach((table, key) -> {
            List<String> ids = new ArrayList<>();
            for (String shard : names) {
                direct(shard)
                        .sql("SELECT %s, to_jsonb(t) ->> 'id' FROM %s t".formatted(key, table))
                        .query(row -> {
                            assertThat(shard)
                                    .as("the shard of a row of %s", table)
                                    .isEqualTo(shards.shardOf(row.getObject(1)));
                            Optional.ofNullable(row.getString(2)).ifPresent(ids::add);
                        });
            }
            assertThat(ids).as("the ids of %s", table).doesNotHaveDuplicates();
        });
    }
}
