package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SmokeTest {

    @Test
    void anEmptyClusterStartsSpreadAndEachRowLandsOnItsOwner() {
        Cluster cluster = Cluster.of(3);
        try (App app = cluster.app().shop().start()) {
            for (String shard : cluster.names()) {
                long key = app.keyOn(shard);
                app.shards()
                        .run(
                                key,
                                () -> app.jdbc()
                                        .sql("INSERT INTO customers VALUES (?, ?)")
                                        .params(key, shard)
                                        .update());
            }
        }
        assertThat(cluster.everywhere("SELECT name FROM customers")).containsExactly("home:home", "s1:s1", "s2:s2");
    }
}
