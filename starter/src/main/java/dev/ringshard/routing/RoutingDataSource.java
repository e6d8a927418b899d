package dev.ringshard.routing;

import com.zaxxer.hikari.HikariConfig;
import dev.ringshard.ShardKeyException;
import dev.ringshard.router.Key;
import dev.ringshard.router.KeyScope;
import dev.ringshard.router.Router;
import java.sql.Connection;
import java.sql.ConnectionBuilder;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLType;
import java.sql.ShardingKey;
import java.sql.ShardingKeyBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.AbstractDataSource;
import org.springframework.util.unit.DataSize;

/**
 * The application's one DataSource. Its connections take nothing from a pool until their first statement, and then go
 * where that statement and the key in scope say.
 */
public final class RoutingDataSource extends AbstractDataSource {

    private final Supplier<Router> router;
    private final KeyScope scope;
    private final boolean autoCommit;
    private final boolean readOnly;
    private final long gatherLimit;

    /** The router is asked for at first use, because the migrations that precede it depend on this bean. */
    public RoutingDataSource(Supplier<Router> router, KeyScope scope, HikariConfig defaults, DataSize gatherLimit) {
        this.gatherLimit = gatherLimit.toBytes();
        this.router = router;
        this.scope = scope;
        this.autoCommit = defaults.isAutoCommit();
        this.readOnly = defaults.isReadOnly();
    }

    @Override
    public Connection getConnection() {
        return connect(null);
    }

    @Override
    public Connection getConnection(String username, String password) throws SQLException {
        throw ownCredentials();
    }

    @Override
    public ShardingKeyBuilder createShardingKeyBuilder() {
        return new KeyBuilder();
    }

    @Override
    public ConnectionBuilder createConnectionBuilder() {
        return new Builder();
    }

    private Connection connect(@Nullable Key key) {
        return new RoutingConnection(router.get(), scope, key, autoCommit, readOnly, gatherLimit);
    }

    static @Nullable Key keyOf(@Nullable ShardingKey shardingKey, @Nullable ShardingKey superKey) throws SQLException {
        if (superKey != null) {
            throw new SQLFeatureNotSupportedException(
                    "Ringshard has no super sharding keys. Give the sharding key alone.");
        }
        if (shardingKey != null && !(shardingKey instanceof JdbcKey)) {
            throw new SQLException(
                    "The sharding key was not made by this DataSource. Use its createShardingKeyBuilder().", "22023");
        }
        return shardingKey == null ? null : ((JdbcKey) shardingKey).key();
    }

    private static SQLException ownCredentials() {
        return new SQLFeatureNotSupportedException(
                "Connections use the configured credentials. Set spring.datasource.username and .password.");
    }

    private record JdbcKey(Key key) implements ShardingKey {}

    private final class KeyBuilder implements ShardingKeyBuilder {

        private final List<@Nullable Object> subkeys = new ArrayList<>(1);

        @Override
        public ShardingKeyBuilder subkey(@Nullable Object subkey, SQLType type) {
            subkeys.add(subkey);
            return this;
        }

        @Override
        public ShardingKey build() throws SQLException {
            if (subkeys.size() != 1) {
                throw new SQLException(
                        "A shard key is one column, and " + subkeys.size() + " subkeys were given. Give exactly one.",
                        "22023");
            }
            try {
                return new JdbcKey(scope.keyOf(subkeys.getFirst()));
            } catch (ShardKeyException e) {
                throw new SQLDataException(e.getMessage(), "22023", e);
            }
        }
    }

    private final class Builder implements ConnectionBuilder {

        private @Nullable ShardingKey key;
        private @Nullable ShardingKey superKey;
        private boolean credentials;

        @Override
        public ConnectionBuilder user(@Nullable String username) {
            credentials |= username != null;
            return this;
        }

        @Override
        public ConnectionBuilder password(@Nullable String password) {
            credentials |= password != null;
            return this;
        }

        @Override
        public ConnectionBuilder shardingKey(@Nullable ShardingKey shardingKey) {
            key = shardingKey;
            return this;
        }

        @Override
        public ConnectionBuilder superShardingKey(@Nullable ShardingKey superShardingKey) {
            superKey = superShardingKey;
            return this;
        }

        @Override
        public Connection build() throws SQLException {
            if (credentials) {
                throw ownCredentials();
            }
            return connect(keyOf(key, superKey));
        }
    }
}
