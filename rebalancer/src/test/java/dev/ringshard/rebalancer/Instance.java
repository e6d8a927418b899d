package dev.ringshard.rebalancer;

import com.zaxxer.hikari.HikariConfig;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Deployment;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.router.KeyScope;
import dev.ringshard.router.Router;
import dev.ringshard.routing.RoutingDataSource;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.standby.StandbyOptions;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import javax.sql.DataSource;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.unit.DataSize;

/** An application instance without Spring: a deployment, a router and the routing DataSource. */
public final class Instance implements AutoCloseable {

    public final Router router;
    public final KeyScope shards;
    public final DataSource dataSource;
    public final JdbcClient jdbc;

    public Instance(
            Connector connector, Migrations migrations, TableSettings tables, List<Shard> configured, Duration lease) {
        this(connector, migrations, tables, configured, lease, StandbyOptions.DEFAULT);
    }

    public Instance(
            Connector connector,
            Migrations migrations,
            TableSettings tables,
            List<Shard> configured,
            Duration lease,
            StandbyOptions standbys) {
        new Deployment(connector, migrations, tables, configured).run();
        HikariConfig pool = new HikariConfig();
        pool.setConnectionTimeout(2000);
        Router started = new Router("test", connector, migrations, pool, lease, standbys);
        router = started;
        shards = new KeyScope(() -> started);
        dataSource = new RoutingDataSource(() -> started, shards, pool, DataSize.ofMegabytes(64));
        jdbc = JdbcClient.create(dataSource);
    }

    /** Returns the lowest positive integer key that this instance routes to the shard. */
    public long keyOn(String shard) {
        return LongStream.range(1, 1000)
                .filter(key -> shards.shardOf(key).equals(shard))
                .findFirst()
                .orElseThrow();
    }

    /** Runs work under a key, in a transaction of the given JDBC isolation level. */
    public <T> T inTransaction(Object key, int isolation, Supplier<T> work) {
        TransactionTemplate transaction = new TransactionTemplate(new JdbcTransactionManager(dataSource));
        transaction.setIsolationLevel(isolation);
        return shards.call(key, () -> transaction.execute(status -> work.get()));
    }

    @Override
    public void close() {
        router.close();
    }
}
