package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.testkit.AutoConfigureShards;
import dev.ringshard.testkit.ShardDatabases;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.test.annotation.DirtiesContext;

@SpringBootTest(
        classes = App.Main.class,
        properties = {
            "ringshard.tables.notes=owner",
            "spring.flyway.locations=classpath:db/notes",
            "spring.data.jdbc.repositories.enabled=false",
            "spring.main.banner-mode=off"
        })
@AutoConfigureShards(3)
@DirtiesContext
class AutoConfigureShardsTest {

    @Test
    void oneAnnotationGivesASpreadCluster(
            @Autowired Shards shards, @Autowired JdbcClient jdbc, @Autowired ShardDatabases databases) {
        List<Integer> keys = IntStream.range(0, 30).boxed().toList();
        keys.forEach(key -> shards.run(
                key, () -> jdbc.sql("INSERT INTO notes VALUES (?)").param(key).update()));

        assertThat(databases.byName()).containsOnlyKeys("home", "s1", "s2");
        databases
                .byName()
                .forEach((shard, database) -> assertThat(JdbcClient.create(database.dataSource())
                                .sql("SELECT owner FROM notes")
                                .query(Integer.class)
                                .list())
                        .isNotEmpty()
                        .isEqualTo(keys.stream()
                                .filter(key -> shards.shardOf(key).equals(shard))
                                .toList()));
    }
}
