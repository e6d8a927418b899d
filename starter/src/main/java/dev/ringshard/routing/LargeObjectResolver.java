package dev.ringshard.routing;

import static dev.ringshard.ownership.LargeObjectLocator.MIN_RESERVED_OID;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ownership.LargeObjectLocator;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import dev.ringshard.router.Pools;
import dev.ringshard.schema.Reach;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGResultSetMetaData;
import org.postgresql.core.BaseConnection;

/** Decides which shard has the large object that an OID means, or refuses if that cannot be determined. */
final class LargeObjectResolver {

    /**
     * An OID, with where it was read.
     *
     * @param onHome the object is on home if it exists
     * @param rowShard the shard of the sharded row that contains the OID, or null if that is not known
     */
    record Reference(long oid, boolean onHome, @Nullable String rowShard) {}

    private final RoutingConnection connection;

    /** By shard, whether its own OID counter has put an object into the reserved range. */
    private final Map<String, Boolean> usesReservedRange = new HashMap<>();

    LargeObjectResolver(RoutingConnection connection) {
        this.connection = connection;
    }

    /** An OID that the application passes is taken to be from a row of the key in scope. */
    Reference getReference(long oid, Key key) throws SQLException {
        String rowShard = key instanceof Key.Token token
                ? connection.router.view().cluster().ring().ownerOf(token.value())
                : null;
        return new Reference(oid, isOnlyOnHome(oid, rowShard), rowShard);
    }

    /** {@code rows} is a shard's own result. {@code plan} is its statement's, if that ran on one shard as written. */
    Reference getReference(long oid, ResultSet rows, int column, @Nullable Plan plan) throws SQLException {
        if (isOnlyOnHome(oid, null)) {
            return new Reference(oid, true, null);
        }
        // A gathered value has no base table, and its shard is lost.
        PGResultSetMetaData columns = rows.getMetaData().unwrap(PGResultSetMetaData.class);
        String table = columns.getBaseTableName(column);
        Plan source = table.isEmpty()
                ? plan
                : connection.router.plans().of("SELECT 1 FROM " + Sql.name(columns.getBaseSchemaName(column), table));
        Reach reach = source == null || source.reach().opaque() != null ? Reach.NOTHING : source.reach();
        boolean readsHome = reach.unsharded() != null || reach.reference() != null;
        return reach.sharded() == null
                ? new Reference(oid, readsHome, null)
                : new Reference(oid, false, readsHome ? null : findShard(rows.getStatement()));
    }

    /** Returns the shard that has the object. For an object that does not exist it may return home instead of throwing. */
    String resolveForRead(Reference reference) throws SQLException {
        if (reference.onHome()) {
            return Connector.HOME;
        }
        LargeObjectLocator.Location location =
                query(() -> createLocator(reference).locate(reference.oid(), reference.rowShard()));
        if (location.isAmbiguous()) {
            throw new StatementRefusedException("The OID does not identify one large object. "
                    + (reference.rowShard() == null && location.candidates().size() > 1
                            ? "Shards %s each have one with that OID. Read its row under the row's shard key, or run a rebalance job, which gives such objects unique OIDs."
                                    .formatted(String.join(" and ", location.candidates()))
                            : location.describeAmbiguity()));
        }
        if (location.candidates().isEmpty()) {
            throw new SQLException("The large object does not exist on any shard that can have it.", "42704");
        }
        return location.candidates().getFirst();
    }

    /** Refuses a change unless the object is on home alone: a job may be copying any other object. */
    void requireWritable(Reference reference) throws SQLException {
        if (reference.onHome() && reference.oid() >= MIN_RESERVED_OID) {
            return;
        }
        if (!resolveForRead(reference).equals(Connector.HOME)
                || !Set.of(Connector.HOME)
                        .containsAll(query(() -> createLocator(reference).findHolders(reference.oid())))) {
            throw new StatementRefusedException(
                    "The large object cannot be changed or unlinked, because a shard other than home has an object with its OID. Write the new content with setBlob or setClob, or run a rebalance job, which copies the object to home with a unique OID.");
        }
    }

    /** Refuses SQL whose OIDs cannot be seen before it runs on home, unless no other shard has a large object. */
    void requireAllObjectsOnHome() throws SQLException {
        for (String shard : listShards()) {
            if (!shard.equals(Connector.HOME) && hasObjectFrom(shard, 0)) {
                throw new StatementRefusedException(
                        "The statement computes the OID of a large object, or uses one in a routine, a view or COPY, and shard %s has large objects whose OIDs mean others on home. Pass the OID as a parameter of the large object function, or use getBlob or getClob."
                                .formatted(shard));
            }
        }
    }

    /** The shards that this connection has read from are the ones whose rows can have supplied the OID. */
    private boolean isOnlyOnHome(long oid, @Nullable String rowShard) throws SQLException {
        if (oid < MIN_RESERVED_OID) {
            return false;
        }
        List<String> shards = new ArrayList<>(connection.binding.shardsInUse());
        if (rowShard != null) {
            shards.add(rowShard);
        }
        shards.removeIf(Connector.HOME::equals);
        for (String shard : shards) {
            if (!usesReservedRange.containsKey(shard)) {
                usesReservedRange.put(shard, hasObjectFrom(shard, MIN_RESERVED_OID));
            }
        }
        return !usesReservedRange.containsValue(true);
    }

    private boolean hasObjectFrom(String shard, long minOid) throws SQLException {
        return query(() -> getSession(shard)
                .isTrue("SELECT max(oid) >= ?::int8::oid FROM pg_catalog.pg_largeobject_metadata", minOid));
    }

    /** Returns the shard of one of the driver's own statements. */
    @Nullable
    String findShard(Statement statement) throws SQLException {
        BaseConnection physical = statement.getConnection().unwrap(BaseConnection.class);
        for (Link link : connection.binding.listLinks()) {
            if (!link.connection.isClosed()
                    && link.connection.unwrap(BaseConnection.class).equals(physical)) {
                return Pools.shardOf(link.shard);
            }
        }
        return null;
    }

    private LargeObjectLocator createLocator(Reference reference) {
        return new LargeObjectLocator(listShards(), this::getSession, List.of(reference.oid()));
    }

    private List<String> listShards() {
        return connection.router.view().cluster().shards().values().stream()
                .filter(Shard::ready)
                .map(Shard::name)
                .toList();
    }

    private Session getSession(String shard) {
        try {
            return new Session(shard, connection.binding.aside(shard).connection);
        } catch (SQLException e) {
            throw new ShardException(shard, e);
        }
    }

    private static <T> T query(Supplier<T> work) throws SQLException {
        try {
            return work.get();
        } catch (ShardException e) {
            throw e.toSqlException();
        }
    }
}
