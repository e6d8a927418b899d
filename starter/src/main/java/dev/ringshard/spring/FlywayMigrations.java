package dev.ringshard.spring;

import static java.util.Objects.requireNonNull;

import dev.ringshard.SetupException;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.schema.MigrationScreen;
import dev.ringshard.schema.UnusedCopies;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.function.Supplier;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;
import org.flywaydb.core.api.MigrationInfo;
import org.flywaydb.core.api.MigrationState;
import org.flywaydb.core.api.configuration.FluentConfiguration;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.flyway.autoconfigure.FlywayConnectionDetails;
import org.springframework.boot.flyway.autoconfigure.FlywayMigrationStrategy;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;
import org.springframework.util.ObjectUtils;

/** Runs the application's Flyway, with its settings, callbacks and strategy, on any shard. */
final class FlywayMigrations implements Migrations {

    private static final Set<MigrationState> FUTURE =
            Set.of(MigrationState.FUTURE_SUCCESS, MigrationState.FUTURE_FAILED);

    private final Flyway template;
    private final @Nullable FlywayMigrationStrategy strategy;
    private final FlywayHistories histories;
    private final boolean runsEverywhere;
    private final Connector connector;
    private final Environment environment;
    private volatile @Nullable Boolean hasMigrations;

    private FlywayMigrations(
            Flyway template, @Nullable FlywayMigrationStrategy strategy, Connector connector, Environment environment) {
        this.template = template;
        this.strategy = strategy;
        // A strategy is the application's own code, and Flyway's own login may see another schema than a session does.
        this.runsEverywhere = strategy != null
                || environment.containsProperty("spring.flyway.user")
                || environment.containsProperty("spring.flyway.url");
        this.histories = new FlywayHistories(template.getConfiguration());
        this.connector = connector;
        this.environment = environment;
    }

    static Migrations of(
            @Nullable Flyway flyway,
            @Nullable FlywayMigrationStrategy strategy,
            Connector connector,
            Environment environment) {
        return flyway == null ? NONE : new FlywayMigrations(flyway, strategy, connector, environment);
    }

    static FlywayConnectionDetails homeDetails(Connector connector, Environment environment) {
        SimpleDriverDataSource home = dataSource(connector, environment, Connector.HOME, "");
        Properties properties = requireNonNull(home.getConnectionProperties());
        return new FlywayConnectionDetails() {
            @Override
            public @Nullable String getUsername() {
                return properties.getProperty("user");
            }

            @Override
            public @Nullable String getPassword() {
                return properties.getProperty("password");
            }

            @Override
            public @Nullable String getJdbcUrl() {
                return home.getUrl();
            }
        };
    }

    @Override
    public Standing standing(String shard, String url) {
        return naming(shard, () -> {
            FluentConfiguration flyway = on(shard, url);
            flyway.resolvers(ObjectUtils.addObjectToArray(flyway.getResolvers(), histories));
            List<MigrationState> states = statesOf(flyway.load());
            if (states.contains(MigrationState.PENDING)) {
                return Standing.BEHIND;
            }
            return Collections.disjoint(states, FUTURE) ? Standing.CURRENT : Standing.AHEAD;
        });
    }

    @Override
    public Optional<String> history(Session shard) {
        if (Boolean.FALSE.equals(hasMigrations)) {
            return Optional.of("");
        }
        return runsEverywhere ? Optional.empty() : histories.of(shard);
    }

    @Override
    public void run(String shard, String url) {
        migrate(shard, on(shard, url));
    }

    @Override
    public void run(String shard, String url, MigrationScreen screen) {
        migrate(shard, ScreenedFlyway.attach(screen, on(shard, url)));
    }

    private void migrate(String shard, FluentConfiguration configuration) {
        naming(shard, () -> {
            Flyway flyway = configuration.load();
            // The starter brings Flyway also to applications that have no migrations, whose schema it would reject.
            if (hasMigrations == null) {
                statesOf(flyway);
            }
            if (Boolean.TRUE.equals(hasMigrations)) {
                Objects.<FlywayMigrationStrategy>requireNonNullElse(strategy, Flyway::migrate)
                        .migrate(flyway);
            }
            return true;
        });
    }

    private List<MigrationState> statesOf(Flyway flyway) {
        List<MigrationState> states =
                Arrays.stream(flyway.info().all()).map(MigrationInfo::getState).toList();
        if (hasMigrations == null) {
            hasMigrations = states.stream().anyMatch(MigrationState::isResolved);
        }
        return states;
    }

    private FluentConfiguration on(String shard, String url) {
        return Flyway.configure(template.getConfiguration().getClassLoader())
                .configuration(template.getConfiguration())
                .dataSource(new DelegatingDataSource(dataSource(connector, environment, shard, url)) {
                    @Override
                    public Connection getConnection() throws SQLException {
                        Connection connection = super.getConnection();
                        try (Statement statement = connection.createStatement()) {
                            statement.execute(UnusedCopies.ALLOW_ACCESS);
                        }
                        return connection;
                    }
                });
    }

    /** {@code spring.flyway.user} and {@code .password} apply to every shard, and {@code .url} to home. */
    private static SimpleDriverDataSource dataSource(
            Connector connector, Environment environment, String shard, String url) {
        SimpleDriverDataSource source = connector.dataSource(shard, url);
        for (String name : List.of("user", "password")) {
            String value = environment.getProperty("spring.flyway." + name);
            if (value != null) {
                requireNonNull(source.getConnectionProperties()).setProperty(name, value);
            }
        }
        if (shard.equals(Connector.HOME)) {
            source.setUrl(environment.getProperty("spring.flyway.url", requireNonNull(source.getUrl())));
        }
        return source;
    }

    private static <T> T naming(String shard, Supplier<T> work) {
        try {
            return work.get();
        } catch (FlywayException e) {
            // For a Java migration, Flyway's message leaves out the cause.
            String message = String.valueOf(e.getMessage());
            String cause =
                    String.valueOf(NestedExceptionUtils.getMostSpecificCause(e).getMessage());
            throw new SetupException(
                    "Flyway failed on shard " + shard + ": " + message + (message.contains(cause) ? "" : "\n" + cause),
                    "Fix the cause and start again. Migration carries on where it stopped.",
                    e);
        }
    }
}
