package dev.ringshard.routing;

import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyDual;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyManager;
import org.postgresql.copy.CopyOperation;
import org.postgresql.copy.CopyOut;
import org.postgresql.core.BaseConnection;

/** Routes COPY like any other statement. It always holds the gate, since its rows flow before any check could run. */
final class RoutedCopyManager extends CopyManager {

    private interface Starter<T> {
        T start(CopyManager shard) throws SQLException;
    }

    private final RoutingConnection connection;

    RoutedCopyManager(RoutingConnection connection) throws SQLException {
        // The superclass takes its character encoding from this connection. Every COPY starts in a method below.
        super(connection.anyShard().unwrap(BaseConnection.class));
        this.connection = connection;
    }

    @Override
    public CopyIn copyIn(String sql) throws SQLException {
        connection.requireOpen();
        return connection.executeCall(0, () -> start(CopyIn.class, sql, shard -> shard.copyIn(sql)));
    }

    @Override
    public CopyOut copyOut(String sql) throws SQLException {
        connection.requireOpen();
        return connection.executeCall(0, () -> startCopyOut(sql));
    }

    private CopyOut startCopyOut(String sql) throws SQLException {
        Key key = connection.key();
        Plan plan = connection.plan(sql);
        if (plan.reach().sharded() != null && plan.reach().opaque() == null && !(key instanceof Key.Token)) {
            Refusals.checkStatement(plan, connection.binding.settingsChanged);
            return SpreadCopy.start(connection, sql, key instanceof Key.Many ? key : Key.ALL);
        }
        return start(CopyOut.class, sql, shard -> shard.copyOut(sql));
    }

    @Override
    public CopyDual copyDual(String sql) throws SQLException {
        throw new SQLFeatureNotSupportedException("Replication cannot be routed. Connect to the shard itself.");
    }

    private <T extends CopyOperation> T start(Class<T> type, String sql, Starter<T> starter) throws SQLException {
        Binding binding = connection.binding;
        Plan plan = connection.plan(sql);
        Refusals.checkStatement(plan, binding.settingsChanged);
        if (plan.usesLargeObjects()) {
            connection.getLargeObjects().resolver.requireAllObjectsOnHome();
        }
        Link link = binding.begin(plan, connection.key(), true);
        link.activity.operations().increment();
        T copy;
        try {
            binding.references.begin(plan, link, null);
            copy = starter.start(link.connection.unwrap(PGConnection.class).getCopyAPI());
        } catch (SQLException e) {
            link.activity.failed(e);
            throw binding.failed(e);
        }
        link.copying = true;
        return DriverViews.proxy(type, (method, arguments) -> {
            if (!copy.isActive() || connection.isClosed()) {
                return DriverViews.invoke(copy, method, arguments);
            }
            return connection
                    .executeCall(0, () -> Optional.ofNullable(invokeActive(copy, link, method, arguments)))
                    .orElse(null);
        });
    }

    /** Invokes a method of a COPY in progress, and ends the statement if that ends the COPY. */
    private @Nullable Object invokeActive(
            CopyOperation copy, Link link, Method method, @Nullable Object @Nullable [] arguments) throws SQLException {
        Binding binding = connection.binding;
        Object result;
        try {
            result = DriverViews.invoke(copy, method, arguments);
        } catch (SQLException e) {
            link.activity.failed(e);
            link.copying = copy.isActive();
            throw copy.isActive() ? e : binding.failed(e);
        }
        if (method.getName().equals("cancelCopy")) {
            link.copying = false;
            binding.endLoneStatementAfter(new CancellationException());
        } else if (!copy.isActive()) {
            link.copying = false;
            binding.succeeded(false);
        }
        return result;
    }
}
