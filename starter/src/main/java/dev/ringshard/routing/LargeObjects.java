package dev.ringshard.routing;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.ownership.LargeObjectLocator;
import dev.ringshard.router.Key;
import dev.ringshard.routing.LargeObjectResolver.Reference;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.fastpath.Fastpath;
import org.postgresql.fastpath.FastpathArg;
import org.postgresql.largeobject.LargeObject;

/** Creates, opens and unlinks large objects in one connection's transactions. */
final class LargeObjects {
    private static final Set<String> WRITE_FUNCTIONS = Set.of("lowrite", "lo_truncate", "lo_truncate64");

    /** One transaction's state. Its descriptors must not be used afterwards, when their link may serve another borrower. */
    private static final class TransactionState {
        final Set<Long> createdOids = new HashSet<>();
        boolean ended;
    }

    final RoutingConnection connection;
    final LargeObjectResolver resolver;
    private final Binding binding;
    private @Nullable TransactionState state;

    LargeObjects(RoutingConnection connection) {
        this.connection = connection;
        this.binding = connection.binding;
        this.resolver = new LargeObjectResolver(connection);
    }

    /** Creates an object on home, and returns its OID. */
    long create(byte[] content) throws SQLException {
        requireTransaction();
        return runCall(() -> {
            try (PreparedStatement statement = admitCreation()
                    .connection
                    .prepareStatement("SELECT pg_catalog.lo_from_bytea(" + LargeObjectLocator.NEW_OID_SQL + ", ?)")) {
                statement.setBytes(1, content);
                ResultSet row = statement.executeQuery();
                row.next();
                getState().createdOids.add(row.getLong(1));
                return row.getLong(1);
            }
        });
    }

    LargeObject open(Reference reference, int mode, boolean commitOnClose) throws SQLException {
        requireTransaction();
        Link link = runCall(() -> binding.joinShard(resolver.resolveForRead(reference)));
        BaseConnection committer = DriverViews.proxy(
                BaseConnection.class, (method, arguments) -> DriverViews.invoke(connection, method, arguments));
        return new LargeObject(
                new DescriptorCalls(link, reference), reference.oid(), mode, committer, commitOnClose) {};
    }

    void unlink(long oid) throws SQLException {
        runCall(() -> binding.atomically(() -> {
            Link home = admitChange(resolver.getReference(oid, connection.key()));
            home.connection.unwrap(BaseConnection.class).getLargeObjectAPI().delete(oid);
            return true;
        }));
    }

    /** Joins home for the creation of an object, which needs no prepared transaction. */
    Link admitCreation() throws SQLException {
        Link home = binding.joinShard(Connector.HOME);
        if (!binding.autoCommit) {
            binding.transaction.largeObjectCommit.recordCreation(home);
        }
        return home;
    }

    /**
     * Joins home for a change to an object. Unless this transaction has created it, that is a write like one to an
     * unsharded table. {@code reference} is null if the object is not known.
     */
    Link admitChange(@Nullable Reference reference) throws SQLException {
        if (reference != null && state != null && state.createdOids.contains(reference.oid())) {
            return admitCreation();
        }
        if (reference != null) {
            resolver.requireWritable(reference);
        }
        Link home = binding.joinShard(Connector.HOME);
        if (!binding.autoCommit) {
            binding.transaction.admitWrite(Key.NONE);
            binding.transaction.wrote(Key.NONE, home);
        }
        return home;
    }

    /** Runs one of the application's calls. */
    <T extends @Nullable Object> T runCall(Binding.Work<T> work) throws SQLException {
        connection.requireOpen();
        return connection.executeCall(0, () -> {
            binding.requireNotAborted();
            try {
                return work.run();
            } catch (SQLException e) {
                throw binding.explain(e);
            }
        });
    }

    private void requireTransaction() throws SQLException {
        if (connection.getAutoCommit()) {
            throw new SQLException("Large objects cannot be used in autocommit mode. Use a transaction.", "25P01");
        }
    }

    private TransactionState getState() {
        if (state == null) {
            TransactionState created = new TransactionState();
            binding.afterTransaction(() -> {
                created.ended = true;
                state = null;
            });
            state = created;
        }
        return state;
    }

    /** Sends the function calls of one open object to its shard. */
    private final class DescriptorCalls extends Fastpath {
        private final Fastpath target;
        private final Reference reference;
        private final TransactionState openedIn = getState();
        private boolean changeAdmitted;

        DescriptorCalls(Link link, Reference reference) throws SQLException {
            BaseConnection physical = link.connection.unwrap(BaseConnection.class);
            super(physical);
            physical.getLargeObjectAPI(); // Registers the functions.
            this.target = physical.getFastpathAPI();
            this.reference = reference;
        }

        @Override
        public byte @Nullable [] fastpath(String function, FastpathArg[] arguments) throws SQLException {
            if (openedIn.ended) {
                throw new SQLException("The transaction that opened the large object has ended.", "42704");
            }
            return LargeObjects.this.<byte @Nullable []>runCall(() -> {
                if (!changeAdmitted && WRITE_FUNCTIONS.contains(function)) {
                    admitChange(reference);
                    changeAdmitted = true;
                }
                return target.fastpath(function, arguments);
            });
        }
    }
}
