package dev.ringshard.jdbc;

import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.postgresql.Driver;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;

/** Knows the credentials, and so how to connect to any shard. */
public final class Connector {

    public static final String HOME = "home";

    private static final Set<String> ADDRESS_PARAMETERS =
            Set.of("host", "port", "dbname", "PGHOST", "PGPORT", "PGDBNAME", "service");

    private static final String SERVER_TYPE = "targetServerType";
    private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(3);

    private final ShardUrl homeUrl;
    private final Map<String, Login> logins;
    private final Properties shared = new Properties();
    private final Map<Map.Entry<String, ShardUrl>, SharedConnection> sharedConnections = new ConcurrentHashMap<>();

    /** {@code driverProperties} and home's credentials apply to every shard that has none of its own. */
    public Connector(Login home, Map<String, Login> others, Properties driverProperties) {
        homeUrl = requireNonNull(home.url());
        logins = Map.copyOf(others);
        shared.putAll(driverProperties);
        // SQL must behave alike on every shard, so home's parameters hold wherever a shard's URL has none of its own.
        addParameters(shared, homeUrl);
        addCredentials(shared, home);
    }

    /** Returns the URL that this process uses for a shard: the configured one, unless an operator has replaced it. */
    public ShardUrl urlOf(String shard, String catalogUrl) {
        if (shard.equals(HOME)) {
            return homeUrl;
        }
        Login login = logins.get(shard);
        StoredUrl stored = StoredUrl.parse(catalogUrl);
        return login != null
                        && login.url() != null
                        && !stored.replaced().contains(login.url().address())
                ? login.url()
                : ShardUrl.parse(stored.url(), "The URL of " + shard);
    }

    /** Returns the URLs that configuration gives for shards other than home, by name. */
    public Map<String, ShardUrl> getConfiguredUrls() {
        Map<String, ShardUrl> urls = new TreeMap<>();
        logins.forEach((name, login) -> Optional.ofNullable(login.url()).ifPresent(url -> urls.put(name, url)));
        return urls;
    }

    public ShardUrl homeUrl() {
        return homeUrl;
    }

    /** Returns unpooled connections with the application's own driver settings. */
    public SimpleDriverDataSource dataSource(String shard, String catalogUrl) {
        ShardUrl url = urlOf(shard, catalogUrl);
        Properties properties = propertiesOf(shard, url);
        if (url.hasSeveralHosts()) {
            // The driver tries them in turn, and a machine that is gone must not use up the whole login timeout.
            properties.putIfAbsent("connectTimeout", "3");
            url = KeepAliveSockets.applyConnectTimeoutPerHost(url.with(SERVER_TYPE, "primary"), properties);
        }
        return new SimpleDriverDataSource(new Driver(), url.toString(), properties);
    }

    /** Like {@link #dataSource}, for one of the shard's standbys. The shard's parameters hold where its URL has none. */
    public SimpleDriverDataSource standbyDataSource(String shard, String catalogUrl, ShardUrl standby) {
        return new SimpleDriverDataSource(
                new Driver(),
                standby.with(SERVER_TYPE, "any").toString(),
                propertiesOf(shard, urlOf(shard, catalogUrl)));
    }

    private Properties propertiesOf(String shard, ShardUrl url) {
        Properties properties = new Properties();
        properties.putAll(shared);
        Optional<Login> login = loginOf(shard);
        // A URL from the actuator cannot name a certificate, so the one that it replaced still does.
        login.map(Login::url).ifPresent(configured -> addParameters(properties, configured));
        addParameters(properties, url);
        login.ifPresent(own -> addCredentials(properties, own));
        KeepAliveSockets.install(shard, properties);
        return properties;
    }

    /** Refuses a session on a standby, whose answers may be stale, in a way that says to try again. */
    public static void requirePrimary(Session session) {
        if (session.isTrue("SELECT pg_catalog.pg_is_in_recovery()")) {
            throw new ShardException(
                    session.shard(),
                    new SQLException(
                            "its URL leads to a standby. Give the primary's, or one that names all of the shard's servers.",
                            "57P03"));
        }
    }

    /** Credentials for shard eu-west may have come from a variable that spells it EU_WEST or EUWEST. */
    private Optional<Login> loginOf(String shard) {
        return Optional.ofNullable(logins.get(shard))
                .or(() -> logins.entrySet().stream()
                        .filter(login -> login.getValue().url() == null
                                && Login.plain(login.getKey()).equals(Login.plain(shard)))
                        .map(Map.Entry::getValue)
                        .findFirst());
    }

    public Session openHome() {
        return open(HOME, homeUrl.toString());
    }

    /** Like {@link #openShared}, on home. */
    public Session openSharedHome() {
        return openShared(HOME, "");
    }

    /**
     * Opens a session on this process's one shared connection to the shard, for statements that are short and change no
     * session setting. Its network timeout starts at 5 s, and its lock timeout is 2 s.
     */
    public Session openShared(String shard, String catalogUrl) {
        return sharedConnections
                .computeIfAbsent(Map.entry(shard, urlOf(shard, catalogUrl)), _ -> new SharedConnection(shard))
                .openSession(() -> open(shard, catalogUrl, "ringshard-shared"));
    }

    public Session open(String shard, String catalogUrl) {
        return open(shard, catalogUrl, "ringshard");
    }

    /** Opens a session whose behaviour does not depend on how the role, the database or the URL is tuned. */
    public Session open(String shard, String catalogUrl, String applicationName) {
        Session session = open(shard, dataSource(shard, catalogUrl), applicationName);
        try {
            requirePrimary(session);
            return session;
        } catch (ShardException e) {
            session.close();
            throw e;
        }
    }

    /** Opens a session on the primary at {@code url}, whatever URL is configured for the shard. Every wait is short. */
    public Session openProbe(String shard, ShardUrl url) {
        Properties properties = propertiesOf(shard, url);
        properties.setProperty("loginTimeout", String.valueOf(PROBE_TIMEOUT.toSeconds()));
        Session session = open(
                shard,
                new SimpleDriverDataSource(
                        new Driver(), url.with(SERVER_TYPE, "primary").toString(), properties),
                "ringshard");
        session.limitWaitsTo(PROBE_TIMEOUT);
        return session;
    }

    /** Like {@link #open(String, String, String)}, on a server that may be a standby. */
    public static Session open(String shard, SimpleDriverDataSource source, String applicationName) {
        DriverDefaults.resetStatementProperties(source);
        Properties properties = requireNonNull(source.getConnectionProperties());
        properties.putIfAbsent("loginTimeout", "10");
        properties.setProperty("tcpKeepAlive", "true");
        properties.setProperty("logServerErrorDetail", "false"); // The detail quotes rows.
        Session session;
        try {
            Connection connection = source.getConnection();
            connection.setNetworkTimeout(Runnable::run, 0);
            session = new Session(shard, connection);
        } catch (SQLException e) {
            throw new ShardException(shard, e);
        }
        try {
            session.jdbc(connection -> {
                Poolers.requireOwnSession(connection, source);
                return true;
            });
            session.execute("""
                    SET application_name = %s;
                    SET default_transaction_isolation = 'read committed';
                    SET default_transaction_read_only = off;
                    SET synchronous_commit = on;
                    SET statement_timeout = 0;
                    SET lock_timeout = 0;
                    SET idle_session_timeout = 0;
                    SET idle_in_transaction_session_timeout = '30s';
                    SET row_security = off;
                    SET jit = off;
                    %s
                    """.formatted(Sql.literal(applicationName), KeepAliveSockets.ON_SERVER));
            return session;
        } catch (ShardException e) {
            session.close();
            throw e;
        }
    }

    private static void addParameters(Properties properties, ShardUrl url) {
        url.parameters().keySet().stream()
                .filter(name -> !ADDRESS_PARAMETERS.contains(name))
                .forEach(
                        name -> properties.setProperty(name, url.parameter(name).orElseThrow()));
    }

    private static void addCredentials(Properties properties, Login login) {
        if (login.username() != null) {
            properties.setProperty("user", login.username());
        }
        if (login.password() != null) {
            properties.setProperty("password", login.password());
        }
        ShardUrl url = login.url();
        if (url != null) {
            for (String name : List.of("user", "password", "sslpassword")) {
                url.parameter(name).ifPresent(value -> properties.setProperty(name, value));
            }
        }
    }
}
