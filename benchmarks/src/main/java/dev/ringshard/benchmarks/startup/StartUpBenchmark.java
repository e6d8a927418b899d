package dev.ringshard.benchmarks.startup;

import static java.util.Objects.requireNonNull;

import dev.ringshard.benchmarks.race.Contenders;
import dev.ringshard.benchmarks.race.Peer;
import dev.ringshard.benchmarks.support.Application;
import dev.ringshard.benchmarks.support.Options;
import dev.ringshard.benchmarks.support.Parallel;
import dev.ringshard.benchmarks.support.Sample;
import dev.ringshard.benchmarks.support.Shop;
import dev.ringshard.benchmarks.support.Superuser;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.flywaydb.core.Flyway;

/** Restarts one application on a plain pool, on Ringshard and on ShardingSphere, in turns, with nothing to migrate. */
public final class StartUpBenchmark {
    private static final String MIGRATIONS = "classpath:startup";
    private static final String PLAIN = "plain pool";
    private static final int PEER_SHARDS = 4;

    private final List<Integer> sizes;
    private final int rounds;

    public StartUpBenchmark(Options options) {
        sizes = options.numbers("shards", "4,64");
        rounds = options.number("rounds", 5);
        options.requireNoOthers();
    }

    public void run() throws IOException {
        try (PostgresCluster servers = PostgresCluster.builder()
                .servers(Contenders.SERVERS)
                .setting("autovacuum", "off")
                .start()) {
            Map<String, Launch> contenders = prepare(servers);
            List<Map<String, Double>> results = new ArrayList<>();
            List<String> order = new ArrayList<>(contenders.keySet());
            while (results.size() < rounds) {
                Map<String, Double> round = new HashMap<>();
                for (String name : order) {
                    round.put(name, requireNonNull(contenders.get(name)).seconds());
                }
                results.add(round);
                Collections.rotate(order, 1);
            }
            System.out.println("| | until the first answer, s | added, s |\n|---|---|---|");
            for (String name : contenders.keySet()) {
                System.out.printf(
                        "| %s | %s | %s |%n",
                        name,
                        Sample.of(results, round -> requireNonNull(round.get(name)))
                                .withRange(2),
                        Sample.of(results, round -> requireNonNull(round.get(name)) - requireNonNull(round.get(PLAIN)))
                                .withRange(2));
            }
        }
    }

    /** Returns each contender, with its databases migrated. */
    private Map<String, Launch> prepare(PostgresCluster servers) throws IOException {
        Map<String, Launch> contenders = new LinkedHashMap<>();
        contenders.put(PLAIN, new Launch(ClassPaths.plain(), properties(migrated(servers, "plain", 1), Map.of())));
        for (int shards : sizes) {
            Launch launch = new Launch(
                    ClassPaths.ringshard(), properties(databases(servers, "ring" + shards, shards), Shop.KEY_COLUMNS));
            launch.seconds(); // The first start founds the cluster.
            contenders.put("Ringshard, " + shards + " shards", launch);
        }
        contenders.put("ShardingSphere, " + PEER_SHARDS + " shards", peer(migrated(servers, "peer", PEER_SHARDS)));
        // Otherwise the servers would write the new databases out during the first rounds.
        Parallel.each(servers.servers(), server -> Superuser.execute(server, "CHECKPOINT"));
        return contenders;
    }

    /** ShardingSphere has no way to migrate its shards, so Flyway looks at the first alone. */
    private static Launch peer(List<Database> shards) {
        Map<String, String> properties = properties(shards.subList(0, 1), Map.of());
        properties.put("spring.flyway.url", shards.getFirst().url());
        properties.put("spring.flyway.user", shards.getFirst().username());
        properties.put("spring.flyway.password", shards.getFirst().password());
        properties.put("spring.flyway.driver-class-name", "org.postgresql.Driver");
        properties.put("spring.datasource.url", Peer.prepare(shards, Shop.KEY_COLUMNS));
        properties.put("spring.datasource.driver-class-name", "org.apache.shardingsphere.driver.ShardingSphereDriver");
        return new Launch(ClassPaths.peer(), properties);
    }

    private static Map<String, String> properties(List<Database> shards, Map<String, String> keyColumns) {
        Map<String, String> properties = Application.properties(shards, keyColumns);
        properties.put("spring.flyway.locations", MIGRATIONS);
        return properties;
    }

    private static List<Database> migrated(PostgresCluster servers, String name, int count) {
        List<Database> databases = databases(servers, name, count);
        databases.forEach(database -> Flyway.configure()
                .dataSource(database.dataSource())
                .locations(MIGRATIONS)
                .load()
                .migrate());
        return databases;
    }

    private static List<Database> databases(PostgresCluster servers, String name, int count) {
        return Parallel.map(
                IntStream.range(0, count).boxed().toList(),
                shard -> servers.server(shard % Contenders.SERVERS).createDatabase(name + "_" + shard));
    }
}
