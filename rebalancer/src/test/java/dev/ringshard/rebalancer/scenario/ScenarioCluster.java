package dev.ringshard.rebalancer.scenario;

import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.ringshard.Shards;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.JobDesk;
import dev.ringshard.rebalancer.job.ShardDesk;
import dev.ringshard.testkit.Database;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.sql.DataSource;
import org.flywaydb.core.Flyway;
import org.springframework.boot.Banner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.simple.JdbcClient;

/** The databases of one scenario, the application that runs on the shards, and a pool on the unsharded twin. */
final class ScenarioCluster implements AutoCloseable {

    private static final String TWIN = "twin";

    @EnableAutoConfiguration
    static class Application {}

    private final ScenarioServers servers;
    private final Path migrationDirectory;
    private final Map<String, Database> databases = new LinkedHashMap<>();
    private final Map<String, Object> properties = new LinkedHashMap<>();
    /** Servers that may have new roles or settings, which later scenarios must not see. */
    private final Set<String> modifiedServers = new HashSet<>();

    private int migrationCount;
    private ConfigurableApplicationContext context;
    private HikariDataSource twinPool;

    ScenarioCluster(ScenarioServers servers, Path migrationDirectory) throws SQLException {
        this.servers = servers;
        this.migrationDirectory = migrationDirectory;
        Database home = getDatabase("home");
        setProperty("spring.datasource.url", home.url());
        setProperty("spring.datasource.username", home.username());
        setProperty("spring.datasource.password", home.password());
        setProperty("spring.datasource.hikari.minimum-idle", "0");
        setProperty("spring.flyway.locations", "filesystem:" + migrationDirectory);
    }

    void setProperty(String name, String value) {
        properties.put(name, value);
    }

    void configureShards(int shardCount) throws SQLException {
        for (int index = 1; index < shardCount; index++) {
            setProperty(
                    "ringshard.shards.s" + index + ".url",
                    getDatabase("s" + index).url());
        }
    }

    void addMigration(String sql) throws IOException {
        Files.writeString(migrationDirectory.resolve("V" + ++migrationCount + "__scenario.sql"), sql);
    }

    /** Migrates the twin, and opens a pool on it with the application's HikariCP and driver properties. */
    void startTwin() throws SQLException {
        Database twin = getDatabase(TWIN);
        twinPool = new HikariDataSource();
        new Binder(new MapConfigurationPropertySource(properties))
                .bind("spring.datasource.hikari", Bindable.ofInstance(twinPool));
        twinPool.setJdbcUrl(twin.url());
        twinPool.setUsername(twin.username());
        twinPool.setPassword(twin.password());
        Flyway.configure()
                .dataSource(twin.dataSource())
                .locations("filesystem:" + migrationDirectory)
                .load()
                .migrate();
    }

    void startApplication() {
        SpringApplication application = new SpringApplication(Application.class);
        application.setDefaultProperties(properties);
        application.setWebApplicationType(WebApplicationType.NONE);
        application.setBannerMode(Banner.Mode.OFF);
        application.setRegisterShutdownHook(false);
        context = application.run();
    }

    /** Stops the application and closes the twin's pool, if they are running. */
    void stopApplication() {
        if (context != null) {
            context.close();
            context = null;
        }
        if (twinPool != null) {
            twinPool.close();
            twinPool = null;
        }
    }

    DataSource getShardedDataSource() {
        return context.getBean(DataSource.class);
    }

    DataSource getTwinDataSource() {
        return twinPool;
    }

    Shards getShards() {
        return context.getBean(Shards.class);
    }

    /** Registers the shards, runs a rebalance to its end, and throws unless its state is {@code DONE}. */
    void addShards(List<String> shardNames) throws SQLException {
        Connector connector = context.getBean(Connector.class);
        for (String name : shardNames) {
            new ShardDesk(connector).put(name, getDatabase(name).url(), 1.0);
        }
        JobDesk jobs = new JobDesk(connector);
        long jobId = jobs.start(null, null).id();
        Job job = await().atMost(Duration.ofSeconds(60))
                .pollInSameThread()
                .until(() -> jobs.find(jobId).orElseThrow(), Job::hasEnded);
        if (job.state() != Job.State.DONE) {
            throw new IllegalStateException("The job ended in state " + job.state() + ": " + job.error());
        }
    }

    /** Runs {@code sql} on a shard or on the twin, bypassing Ringshard. */
    void executeDirectly(String serverName, String sql, boolean asSuperuser) throws SQLException {
        Database database = getDatabase(serverName);
        String expandedSql = sql.replace("{database}", database.name());
        if (asSuperuser) {
            modifiedServers.add(serverName);
            servers.executeAsSuperuser(serverName, database.name(), expandedSql);
        } else {
            database.execute(expandedSql);
        }
    }

    List<String> findShardsWithRows(String table) {
        return databases.keySet().stream()
                .filter(name -> !name.equals(TWIN))
                .filter(name -> JdbcClient.create(databases.get(name).dataSource())
                        .sql("SELECT EXISTS (SELECT FROM " + table + ")")
                        .query(Boolean.class)
                        .single())
                .toList();
    }

    private Database getDatabase(String serverName) throws SQLException {
        if (!databases.containsKey(serverName)) {
            databases.put(serverName, servers.createDatabase(serverName));
        }
        return databases.get(serverName);
    }

    @Override
    public void close() throws SQLException {
        stopApplication();
        for (var entry : databases.entrySet()) {
            if (modifiedServers.contains(entry.getKey())) {
                servers.stopServer(entry.getKey());
            } else {
                servers.dropDatabase(entry.getKey(), entry.getValue());
            }
        }
    }
}
