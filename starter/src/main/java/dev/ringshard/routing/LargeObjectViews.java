package dev.ringshard.routing;

import dev.ringshard.router.Plan;
import dev.ringshard.routing.LargeObjectResolver.Reference;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.jdbc.PgBlob;
import org.postgresql.jdbc.PgClob;
import org.postgresql.largeobject.LargeObject;
import org.postgresql.largeobject.LargeObjectManager;

/** The driver's {@link Blob}, {@link Clob} and {@link LargeObjectManager}, with each object opened on its own shard. */
final class LargeObjectViews {

    private LargeObjectViews() {}

    /** {@code rows} is a shard's own result. */
    static @Nullable Blob getBlob(StatementState statement, ResultSet rows, int column) throws SQLException {
        Handle handle = createHandle(statement, rows, column);
        return handle == null
                ? null
                : new PgBlob(unwrapConnection(rows), handle.reference.oid()) {
                    @Override
                    protected LargeObject getLo(boolean forWrite) throws SQLException {
                        return handle.open(forWrite, this::addSubLO);
                    }
                };
    }

    static @Nullable Clob getClob(StatementState statement, ResultSet rows, int column) throws SQLException {
        Handle handle = createHandle(statement, rows, column);
        return handle == null
                ? null
                : new PgClob(unwrapConnection(rows), handle.reference.oid()) {
                    @Override
                    protected LargeObject getLo(boolean forWrite) throws SQLException {
                        return handle.open(forWrite, this::addSubLO);
                    }
                };
    }

    /** The manager's other methods are overloads that call these three. */
    static LargeObjectManager createManager(LargeObjects objects) throws SQLException {
        RoutingConnection connection = objects.connection;
        return new LargeObjectManager(connection.anyShard().unwrap(BaseConnection.class)) {
            @Override
            public long createLO(int mode) throws SQLException {
                return objects.create(new byte[0]);
            }

            @Override
            public LargeObject open(long oid, int mode, boolean commitOnClose) throws SQLException {
                return objects.open(
                        objects.runCall(() -> objects.resolver.getReference(oid, connection.key())),
                        mode,
                        commitOnClose);
            }

            @Override
            public void delete(long oid) throws SQLException {
                objects.unlink(oid);
            }
        };
    }

    private static @Nullable Handle createHandle(StatementState statement, ResultSet rows, int column)
            throws SQLException {
        long oid = rows.getLong(column);
        if (rows.wasNull()) {
            return null;
        }
        LargeObjects objects = statement.connection.getLargeObjects();
        Plan plan = statement.singleShardPlan;
        // In autocommit mode a cursor may have the links, and the object cannot be read anyway.
        return new Handle(
                objects,
                statement.connection.getAutoCommit()
                        ? new Reference(oid, false, null)
                        : objects.runCall(() -> objects.resolver.getReference(oid, rows, column, plan)));
    }

    /** A view uses it only for the server's version and the encoding. */
    private static BaseConnection unwrapConnection(ResultSet rows) throws SQLException {
        return rows.getStatement().getConnection().unwrap(BaseConnection.class);
    }

    /** The descriptor of one {@code Blob} or {@code Clob}, which is opened at its first use. */
    private static final class Handle {
        final Reference reference;
        private final LargeObjects objects;
        private @Nullable LargeObject descriptor;
        private boolean writable;

        Handle(LargeObjects objects, Reference reference) {
            this.objects = objects;
            this.reference = reference;
        }

        /** {@code onOpen} receives each new descriptor, to close it later. */
        LargeObject open(boolean forWrite, Consumer<LargeObject> onOpen) throws SQLException {
            if (descriptor == null || (forWrite && !writable)) {
                descriptor = objects.open(
                        reference, forWrite ? LargeObjectManager.READWRITE : LargeObjectManager.READ, false);
                writable = forWrite;
                onOpen.accept(descriptor);
            }
            return descriptor;
        }
    }
}
