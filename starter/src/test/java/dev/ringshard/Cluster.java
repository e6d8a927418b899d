package dev.ringshard;

import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import dev.ringshard.testkit.PostgresServer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.springframework.jdbc.core.simple.JdbcClient;

/** Databases named home, s1, s2 and so on, as a test sees them without Ringshard. */
public final class Cluster {

    /** For tests that crash nothing. */
    public static final PostgresServer SERVER = PostgresCluster.builder()
            .durable(false)
            .setting("max_connections", "300")
            .start()
            .server(0);

    private final Map<String, Database> databases = new LinkedHashMap<>();

    /** The first database is home. */
    public Cluster(List<Database> databases) {
        for (Database database : databases) {
            this.databases.put(this.databases.isEmpty() ? "home" : "s" + this.databases.size(), database);
        }
    }

    /** Creates empty databases on the shared server. */
    public static Cluster of(int shards) {
        return new Cluster(IntStream.range(0, shards)
                .mapToObj(i -> SERVER.createDatabase())
                .toList());
    }

    /** Begins to describe an application whose configuration lists all these shards. */
    public App.Builder app() {
        Database home = database("home");
        App.Builder app = new App.Builder()
                .property("spring.datasource.url", home.url())
                .property("spring.datasource.username", home.username())
                .property("spring.datasource.password", home.password());
        names().stream()
                .skip(1)
                .forEach(name -> app.property(
                        "ringshard.shards." + name + ".url", database(name).url()));
        return app;
    }

    public List<String> names() {
        return List.copyOf(databases.keySet());
    }

    public Database database(String shard) {
        return databases.get(shard);
    }

    /** Goes straight to one shard, on a new connection for each statement. */
    public JdbcClient on(String shard) {
        return JdbcClient.create(database(shard).dataSource());
    }

    /** Runs statements straight on every shard. */
    public Cluster execute(String sql) {
        databases.values().forEach(database -> database.execute(sql));
        return this;
    }

    /** Returns a query's one column from all the shards, each value as "shard:value". */
    public List<String> everywhere(String query) {
        return names().stream()
                .flatMap(name ->
                        on(name).sql(query).query(String.class).list().stream().map(value -> name + ":" + value))
                .toList();
    }
}
