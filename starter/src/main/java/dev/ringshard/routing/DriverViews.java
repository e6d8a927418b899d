package dev.ringshard.routing;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.springframework.util.ReflectionUtils;

/** The wide, seldom used interfaces around a connection, as proxies that keep their callers inside routing. */
final class DriverViews {

    private DriverViews() {}

    /** Answers one call on a proxy. */
    interface Handler {
        @Nullable
        Object handle(Method method, @Nullable Object @Nullable [] arguments) throws SQLException;
    }

    /** Every shard has the same schema, so any of them answers. */
    static DatabaseMetaData metaData(RoutingConnection connection) {
        return proxy(DatabaseMetaData.class, (method, arguments) -> {
            if (method.getName().equals("getConnection")) {
                return connection;
            }
            if (method.getName().equals("supportsSharding")) {
                return true;
            }
            Link link = connection.anyLink();
            link.held |= method.getReturnType() == ResultSet.class;
            return invoke(link.connection.getMetaData(), method, arguments);
        });
    }

    static CallableStatement callable(RoutingPreparedStatement statement) {
        CallableStatement callable = proxy(CallableStatement.class, (method, arguments) -> {
            if (method.getDeclaringClass() != CallableStatement.class) {
                return invoke(statement, method, arguments);
            }
            if (method.getName().equals("registerOutParameter")) {
                statement.register(physical -> invoke(physical, method, arguments));
                return null;
            }
            return invoke(statement.current(), method, arguments);
        });
        statement.face = callable;
        return callable;
    }

    static Object unwrap(RoutingConnection connection, Class<?> type) throws SQLException {
        if (type == PGConnection.class) {
            return proxy(PGConnection.class, (method, arguments) -> switch (method.getName()) {
                case "getCopyAPI" -> new RoutedCopyManager(connection);
                case "getLargeObjectAPI" -> LargeObjectViews.createManager(connection.getLargeObjects());
                case "getFastpathAPI" -> invoke(raw(connection).unwrap(PGConnection.class), method, arguments);
                case "getNotifications" ->
                    invoke(
                            connection.binding.aside(Connector.HOME).connection.unwrap(PGConnection.class),
                            method,
                            arguments);
                default -> invoke(connection.anyShard().unwrap(PGConnection.class), method, arguments);
            });
        }
        if (!connection.isWrapperFor(type)) {
            throw new SQLException("The connection does not wrap a " + type.getName() + ".", "22023");
        }
        return raw(connection).unwrap(type);
    }

    /** Routing cannot see what is done on the driver's own connection, so the gate is held for it until commit. */
    private static Connection raw(RoutingConnection connection) throws SQLException {
        if (connection.getAutoCommit() || !(connection.key() instanceof Key.Token)) {
            throw new StatementRefusedException(
                    "The driver's own connection is available only inside a transaction, under a shard key. Unwrap to PGConnection instead.");
        }
        return connection.executeCall(0, () -> connection.binding.begin(Plan.RAW, connection.key(), true).connection);
    }

    @SuppressWarnings("ReferenceEquality") // This is the proxy's equals.
    static <T> T proxy(Class<T> type, Handler handler) {
        return type.cast(Proxy.newProxyInstance(
                DriverViews.class.getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> {
                    if (method.getDeclaringClass() != Object.class) {
                        return handler.handle(method, arguments);
                    }
                    return switch (method.getName()) {
                        case "equals" -> proxy == arguments[0];
                        case "hashCode" -> System.identityHashCode(proxy);
                        default -> "Ringshard " + type.getSimpleName();
                    };
                }));
    }

    static @Nullable Object invoke(Object target, Method method, @Nullable Object @Nullable [] arguments)
            throws SQLException {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            if (e.getCause() instanceof SQLException failure) {
                throw failure;
            }
            ReflectionUtils.handleInvocationTargetException(e);
            throw new AssertionError(e);
        } catch (IllegalAccessException e) {
            throw new IllegalStateException(e);
        }
    }
}
