package dev.ringshard.benchmarks.race;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.ringshard.benchmarks.support.Application;
import dev.ringshard.benchmarks.support.Data;
import dev.ringshard.benchmarks.support.Jobs;
import dev.ringshard.benchmarks.support.Parallel;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.ring.Ring;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.springframework.context.ConfigurableApplicationContext;

/** The same data for each contender, in databases of its own on the same four servers. Key number n is on shard n modulo the shards, except in Ringshard. */
public final class Contenders implements AutoCloseable {
    public static final int SERVERS = 4;

    private final PostgresCluster servers = PostgresCluster.builder()
            .servers(SERVERS)
            .setting("synchronous_commit", "off")
            .setting("autovacuum", "off")
            .setting("max_connections", "400")
            .start();
    private final Data data;
    private final int shards;
    private final List<Database> sharded;
    private final List<HikariDataSource> pools;
    private final ConfigurableApplicationContext application;

    /** With more {@code ranges} than shards, the shards take turns on the ring. {@code beans} join the application. */
    public Contenders(Data data, int shards, int ranges, Class<?>... beans) {
        this.data = data;
        this.shards = shards;
        this.pools = plainDatabases("plain").stream().map(this::pool).toList();
        this.sharded = createDatabases("sharded");
        Ring ring;
        try (ConfigurableApplicationContext founder = Application.start(sharded, data.keyColumns())) {
            if (ranges > shards) {
                Jobs.stripe(founder.getBean(Connector.class), ranges, shards);
            }
            ring = Application.state(founder.getBean(Connector.class)).ring();
        }
        eachShard(shard -> data.load(
                sharded.get(shard),
                "%s <@ '%s'::int4multirange".formatted(data.token(), ring.rangesOf(Application.shardName(shard)))));
        this.application = Application.start(sharded, data.keyColumns(), beans);
    }

    public <T> T bean(Class<T> type) {
        return application.getBean(type);
    }

    public Database home() {
        return sharded.getFirst();
    }

    /** Returns the limit's pools, one a shard. */
    public List<HikariDataSource> pools() {
        return pools;
    }

    public DataSource poolOf(long key) {
        return pools.get((int) (key % shards));
    }

    /** Loads a third set of databases, and puts ShardingSphere before them. */
    public DataSource startPeer() {
        return Peer.over(plainDatabases("peer"), data.keyColumns());
    }

    private List<Database> plainDatabases(String name) {
        List<Database> databases = createDatabases(name);
        eachShard(shard -> data.load(databases.get(shard), "key % " + shards + " = " + shard));
        return databases;
    }

    private List<Database> createDatabases(String name) {
        Database[] databases = new Database[shards];
        eachShard(shard -> {
            databases[shard] = servers.server(shard % SERVERS).createDatabase(name + shard);
            databases[shard].execute(data.tables());
        });
        return List.of(databases);
    }

    private void eachShard(IntConsumer work) {
        Parallel.each(
                IntStream.range(0, SERVERS).boxed().toList(),
                server -> IntStream.iterate(server, shard -> shard < shards, shard -> shard + SERVERS)
                        .forEach(work));
    }

    private HikariDataSource pool(Database database) {
        HikariConfig config = new HikariConfig();
        config.setDataSource(database.dataSource());
        config.setMinimumIdle(1);
        return new HikariDataSource(config);
    }

    @Override
    public void close() {
        application.close();
        pools.forEach(HikariDataSource::close);
        servers.close();
    }
}
