package dev.ringshard.spring;

import static java.util.Objects.requireNonNull;

import dev.ringshard.jdbc.ShardException;
import dev.ringshard.schema.MigrationScreen;
import dev.ringshard.schema.StatementEffects;
import java.lang.reflect.UndeclaredThrowableException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.flywaydb.core.api.FlywayException;
import org.flywaydb.core.api.MigrationInfo;
import org.flywaydb.core.api.callback.Callback;
import org.flywaydb.core.api.callback.Context;
import org.flywaydb.core.api.callback.Event;
import org.flywaydb.core.api.configuration.FluentConfiguration;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.jdbc.datasource.DelegatingDataSource;

/** Shows a {@link MigrationScreen} each migration and each statement, those of Java migrations and callbacks too. */
final class ScreenedFlyway implements Callback {

    private static final Pattern TAKES_SQL = Pattern.compile("execute.*|addBatch|prepare.*");

    private final MigrationScreen screen;
    private boolean unwrapping;

    private ScreenedFlyway(MigrationScreen screen) {
        this.screen = screen;
    }

    static FluentConfiguration attach(MigrationScreen screen, FluentConfiguration flyway) {
        ScreenedFlyway hook = new ScreenedFlyway(screen);
        return flyway.callbacks(Stream.concat(Arrays.stream(flyway.getCallbacks()), Stream.of(hook))
                        .toArray(Callback[]::new))
                .dataSource(new DelegatingDataSource(flyway.getDataSource()) {
                    @Override
                    public Connection getConnection() throws SQLException {
                        Connection connection = super.getConnection();
                        return (Connection) hook.watch(connection, connection, null);
                    }
                });
    }

    /** {@code prepared} are the effects of the target's SQL, if it is a prepared statement that has any to check. */
    private Object watch(Object target, Connection connection, @Nullable StatementEffects prepared) {
        List<StatementEffects> batch = new ArrayList<>();
        ProxyFactory proxy = new ProxyFactory(target);
        proxy.addAdvice((MethodInterceptor) call -> {
            try {
                return intercept(call, connection, prepared, batch);
            } catch (ShardException e) {
                throw e.toSqlException();
            }
        });
        return proxy.getProxy(ScreenedFlyway.class.getClassLoader());
    }

    private @Nullable Object intercept(
            MethodInvocation call,
            Connection connection,
            @Nullable StatementEffects prepared,
            List<StatementEffects> batch)
            throws Throwable {
        String method = call.getMethod().getName();
        @Nullable Object[] arguments = call.getArguments();
        StatementEffects effects = prepared;
        if (arguments.length > 0
                && arguments[0] instanceof String sql
                && TAKES_SQL.matcher(method).matches()) {
            effects = screen.beforeStatement(connection, asksForKeys(arguments) ? sql + "\nRETURNING *" : sql);
            if (effects != null && method.equals("addBatch")) {
                batch.add(effects);
            }
        }
        if (method.equals("unwrap") && !unwrapping) {
            screen.beforeUnseenWork(connection); // Flyway unwraps the connection for COPY.
        } else if (method.equals("commit") || (method.equals("setAutoCommit") && Boolean.TRUE.equals(arguments[0]))) {
            screen.beforeCommit(connection);
        } else if (method.equals("rollback") && arguments.length == 0) {
            screen.afterRollback();
        } else if (method.startsWith("execute")) {
            boolean isBatch = method.endsWith("Batch");
            if (isBatch && !batch.isEmpty()) {
                effects = StatementEffects.combine(batch);
                batch.clear();
            }
            if (effects != null) {
                return screen.execute(connection, effects, !isBatch, () -> proceed(call));
            }
        }
        Object result = call.proceed();
        return method.equals("createStatement") || (method.startsWith("prepare") && effects != null)
                ? watch(requireNonNull(result), connection, effects)
                : result;
    }

    private static @Nullable Object proceed(MethodInvocation call) throws SQLException {
        try {
            return call.proceed();
        } catch (SQLException | RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new UndeclaredThrowableException(e);
        }
    }

    /** The driver then adds a RETURNING clause. */
    private static boolean asksForKeys(@Nullable Object[] arguments) {
        return arguments.length == 2 && !Objects.equals(arguments[1], Statement.NO_GENERATED_KEYS);
    }

    @Override
    public boolean supports(Event event, Context context) {
        return event == Event.BEFORE_EACH_MIGRATE || event == Event.AFTER_EACH_MIGRATE;
    }

    @Override
    public boolean canHandleInTransaction(Event event, Context context) {
        return true;
    }

    @Override
    public void handle(Event event, Context context) {
        try {
            // Unwrapped, so that the screen is not shown its own queries.
            unwrapping = true;
            Connection connection = context.getConnection().unwrap(BaseConnection.class);
            unwrapping = false;
            if (event == Event.BEFORE_EACH_MIGRATE) {
                MigrationInfo migration = context.getMigrationInfo();
                screen.migrationBegins(
                        connection,
                        new MigrationScreen.Script(
                                migration.getScript(),
                                migration.getVersion() == null,
                                !migration.getType().name().startsWith("SQL")));
            } else {
                screen.migrationEnds(connection);
            }
        } catch (SQLException | ShardException e) {
            throw new FlywayException(context.getMigrationInfo().getScript() + ": " + e.getMessage(), e);
        }
    }

    @Override
    public String getCallbackName() {
        return "ringshard";
    }
}
