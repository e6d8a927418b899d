package dev.ringshard.benchmarks.race;

import dev.ringshard.testkit.Database;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;

/** ShardingSphere-JDBC with its quickest routing: the built-in modulo, which needs no Groovy and wants numbered tables. */
public final class Peer {
    private Peer() {}

    /** Numbers the databases' tables, and returns a DataSource over them. */
    static DataSource over(List<Database> shards, Map<String, String> keyColumns) {
        try {
            String url = prepare(shards, keyColumns);
            return new SimpleDriverDataSource(DriverManager.getDriver(url), url);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Numbers the databases' tables, and returns the JDBC URL of ShardingSphere over them. */
    public static String prepare(List<Database> shards, Map<String, String> keyColumns) {
        StringBuilder yaml = new StringBuilder("dataSources:\n");
        for (int i = 0; i < shards.size(); i++) {
            Database shard = shards.get(i);
            for (String table : keyColumns.keySet()) {
                shard.execute("ALTER TABLE %1$s RENAME TO %1$s_%2$d".formatted(table, i));
            }
            yaml.append(
                    "  ds%d: {dataSourceClassName: com.zaxxer.hikari.HikariDataSource, jdbcUrl: '%s', username: '%s', password: '%s', minimumIdle: 1, maximumPoolSize: 10}\n"
                            .formatted(i, shard.url(), shard.username(), shard.password()));
        }
        yaml.append(
                "rules:\n- !SHARDING\n  shardingAlgorithms: {modulo: {type: MOD, props: {sharding-count: %d}}}\n  autoTables:\n"
                        .formatted(shards.size()));
        keyColumns.forEach((table, key) -> yaml.append(
                "    %s: {actualDataSources: 'ds${0..%d}', shardingStrategy: {standard: {shardingColumn: %s, shardingAlgorithmName: modulo}}}\n"
                        .formatted(table, shards.size() - 1, key)));
        try {
            Path file = Files.writeString(Files.createTempFile("shardingsphere", ".yaml"), yaml);
            file.toFile().deleteOnExit();
            return "jdbc:shardingsphere:absolutepath:" + file;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
