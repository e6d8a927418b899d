package dev.ringshard.catalog;

import dev.ringshard.SetupException;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Reads and changes the cluster's shards, tables and ring. A change belongs in the caller's transaction. */
public final class Catalog {

    public static final StoredFormat FORMAT = new StoredFormat(Catalog.class, "catalog_history", 1);

    /** Routers and rebalancers listen here, so that they see a change before their next poll. */
    public static final String CHANNEL = "ringshard";

    private static final int RING_VERSIONS_KEPT = 100;

    private final Session home;

    public Catalog(Session home) {
        this.home = home;
    }

    /** Returns the state, if this database has a whole catalog. It may be one that is in doubt. */
    public Optional<ClusterState> find() {
        return FORMAT.isWholeOn(home)
                        && home.isTrue(
                                "SELECT true FROM ringshard.cluster JOIN ringshard.ring ON version = ring_version")
                ? Optional.of(read())
                : Optional.empty();
    }

    /** Returns the state of a cluster whose first start has finished and whose catalog is not in doubt, or throws {@link SetupException}. */
    public ClusterState require() {
        ClusterState cluster = find().filter(ClusterState::founded)
                .orElseThrow(() -> new SetupException(
                        "The database at spring.datasource.url has no Ringshard catalog.",
                        "Check that it is the home database, and start the application once. If the catalog was lost: "
                                + Trust.REBUILD));
        new Trust(home).require();
        return cluster;
    }

    /** Reads the state in a snapshot of its own. */
    public ClusterState read() {
        return home.transaction("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", this::readInTransaction);
    }

    /** Reads the state inside the caller's transaction, which must hold {@link #lock} or one snapshot. */
    public ClusterState readInTransaction() {
        Map<String, Shard> shards = new LinkedHashMap<>();
        home.list(
                        "SELECT name, url, weight, ready, leaving, problem, prepares, standbys FROM ringshard.shard ORDER BY name <> 'home', name",
                        (row, n) -> new Shard(
                                row.getString(1),
                                row.getString(2),
                                row.getDouble(3),
                                row.getBoolean(4),
                                row.getBoolean(5),
                                row.getBoolean("prepares"),
                                row.getString(6),
                                List.of((String[]) row.getArray("standbys").getArray())))
                .forEach(shard -> shards.put(shard.name(), shard));
        List<ShardedTable> tables = home.list(
                "SELECT id, schema_name, table_name, key_column FROM ringshard.sharded_table ORDER BY id",
                (row, n) -> new ShardedTable(row.getInt(1), row.getString(2), row.getString(3), row.getString(4)));
        Ring ring = ring();
        return home.first(
                        "SELECT *, (SELECT coalesce(range_agg(ranges), '{}') FROM ringshard.move WHERE announced) AS announced,"
                                + " coalesce((SELECT min(planned_on) FROM ringshard.move JOIN ringshard.job j ON j.id = job WHERE outcome IS NULL), ring_version) AS oldest_plan_version,"
                                + " EXISTS (SELECT FROM ringshard.move WHERE state NOT IN ('PLANNED', 'DONE', 'CANCELLED', 'FAILED')) AS copying FROM ringshard.cluster",
                        (row, n) -> new ClusterState(
                                row.getObject("id", UUID.class),
                                KeyFamily.valueOf(row.getString("key_family")),
                                row.getBoolean("founded"),
                                row.getLong("revision"),
                                ring,
                                row.getLong("oldest_plan_version"),
                                row.getLong("announcement"),
                                Ranges.parse(row.getString("announced")),
                                row.getBoolean("copying"),
                                Collections.unmodifiableMap(shards),
                                tables))
                .orElseThrow();
    }

    public Ring ring() {
        Map<String, Ranges> ranges = new HashMap<>();
        List<Long> versions = home.list(
                "SELECT version, shard, ranges FROM ringshard.ring JOIN ringshard.cluster ON version = ring_version",
                (row, n) -> {
                    ranges.put(row.getString(2), Ranges.parse(row.getString(3)));
                    return row.getLong(1);
                });
        return new Ring(versions.getFirst(), ranges);
    }

    public long revision() {
        return home.number("SELECT revision FROM ringshard.cluster");
    }

    /** Keeps every other change out until the transaction ends. */
    public void lock() {
        home.execute("SELECT FROM ringshard.cluster FOR UPDATE");
    }

    /** Starts a cluster of one, or starts over a first start that did not finish. */
    public void begin(UUID id, KeyFamily family) {
        home.update(
                "INSERT INTO ringshard.cluster (id, key_family) VALUES (?, ?) ON CONFLICT (only_row) DO UPDATE SET key_family = excluded.key_family",
                id,
                family.name());
        home.update("DELETE FROM ringshard.shard WHERE name <> ?", Connector.HOME);
        publish(Ring.of(Connector.HOME));
    }

    public void markFounded() {
        home.update("UPDATE ringshard.cluster SET founded = true");
    }

    public void publish(Ring ring) {
        home.update(
                "DELETE FROM ringshard.ring WHERE version = ? OR version <= ?",
                ring.version(),
                ring.version() - RING_VERSIONS_KEPT);
        ring.rangesByShard()
                .forEach((shard, ranges) -> home.update(
                        "INSERT INTO ringshard.ring VALUES (?, ?, ?::int4multirange)",
                        ring.version(),
                        shard,
                        ranges.toString()));
        home.update("UPDATE ringshard.cluster SET ring_version = ?", ring.version());
        changed();
    }

    /** Registers a shard, or sets the URL and weight of one that is registered and keeps it in the cluster. */
    public void register(Shard shard) {
        // It has missed writes to the reference tables, so it must join afresh.
        home.update("""
                UPDATE ringshard.shard SET ready = false WHERE name = ? AND name IN (TABLE ringshard.retired_shard)
                AND EXISTS (SELECT FROM pg_trigger WHERE tgname = 'ringshard_reference')
                """, shard.name());
        home.update("""
                INSERT INTO ringshard.shard (name, url, weight) VALUES (?, ?, ?)
                ON CONFLICT (name) DO UPDATE SET url = excluded.url, weight = excluded.weight, leaving = false, problem = NULL
                """, shard.name(), shard.url(), shard.weight());
        changed();
    }

    /** Changes nothing else, so a shard that is leaving still leaves. */
    public void setUrl(String shard, String url) {
        home.update("UPDATE ringshard.shard SET url = ? WHERE name = ?", url, shard);
        changed();
    }

    /** {@code configured} says that the list comes from an application's configuration. */
    public void setStandbys(String shard, List<ShardUrl> urls, boolean configured) {
        home.update("""
                UPDATE ringshard.shard SET standbys = urls, configured_standbys = CASE WHEN ? THEN urls ELSE configured_standbys END
                FROM CAST(? AS text[]) urls WHERE name = ?
                """, configured, texts(urls), shard);
        changed();
    }

    /** Returns whether these are the standbys that configuration gave last. */
    public boolean wereConfigured(String shard, List<ShardUrl> urls) {
        return home.isTrue(
                "SELECT configured_standbys = ?::text[] FROM ringshard.shard WHERE name = ?", texts(urls), shard);
    }

    private static String[] texts(List<ShardUrl> urls) {
        return urls.stream().map(ShardUrl::toString).toArray(String[]::new);
    }

    public void markReady(String shard) {
        home.update("UPDATE ringshard.shard SET ready = true, problem = NULL WHERE name = ?", shard);
        changed();
    }

    public void noteProblem(String shard, String problem) {
        home.update("UPDATE ringshard.shard SET problem = ? WHERE name = ?", problem, shard);
    }

    /** Records why a ready shard is refused, or with null that it no longer is. Routers then check their connections. */
    public void noteRefusal(String shard, @Nullable String reason) {
        home.transaction("", () -> {
            lock();
            home.update("UPDATE ringshard.shard SET problem = ? WHERE name = ? AND ready", reason, shard);
            changed();
        });
    }

    public void notePrepares(String shard, boolean prepares) {
        if (home.update(
                        "UPDATE ringshard.shard SET prepares = ? WHERE name = ? AND prepares <> ?",
                        prepares,
                        shard,
                        prepares)
                > 0) {
            changed();
        }
    }

    public void markLeaving(String shard) {
        home.update("UPDATE ringshard.shard SET leaving = true WHERE name = ?", shard);
        changed();
    }

    /** Drops the leaving shards that own nothing. */
    public void dropEmptied() {
        home.update("""
                WITH dropped AS (DELETE FROM ringshard.shard WHERE leaving AND name <> ALL (?) RETURNING *)
                INSERT INTO ringshard.former_shard SELECT name, url FROM dropped WHERE ready
                """, (Object) ring().rangesByShard().keySet().toArray(String[]::new));
        changed();
    }

    /** Makes these the sharded tables. Their ids are ignored, and a table that is listed already keeps its own. */
    public void setTables(List<ShardedTable> tables) {
        Integer[] kept = tables.stream()
                .map(table -> (int) home.number("""
                        INSERT INTO ringshard.sharded_table (schema_name, table_name, key_column) VALUES (?, ?, ?)
                        ON CONFLICT (schema_name, table_name) DO UPDATE SET key_column = excluded.key_column RETURNING id
                        """, table.schema(), table.table(), table.key()))
                .toArray(Integer[]::new);
        home.update("DELETE FROM ringshard.sharded_table WHERE id <> ALL (?)", (Object) kept);
        changed();
    }

    /** Tells routers to read the catalog again. */
    public void changed() {
        home.execute("UPDATE ringshard.cluster SET revision = revision + 1; NOTIFY " + CHANNEL);
    }
}
