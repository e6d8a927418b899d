package dev.ringshard.router;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.fanout.Program;
import dev.ringshard.fanout.Tables;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.SqlFunction;
import dev.ringshard.key.Route;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.schema.SchemaMap;
import dev.ringshard.schema.ShardedRelations;
import dev.ringshard.schema.TableLayouts;
import dev.ringshard.sql.Unprovable;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes a plan once for each text of SQL, and forgets them all when the schema on home changes. */
public final class Plans implements AutoCloseable {

    /** The longest statement, in characters. */
    public static final int MAX_LENGTH = 16 * 1024 * 1024;

    private static final Logger log = LoggerFactory.getLogger(Plans.class);

    private static final int TIMEOUT_MILLIS = 10_000;

    private record Known(List<ShardedTable> tables, long digest, PlanCache cache) {}

    private final Connector connector;
    private final KeyFamily family;
    private final ReentrantLock refreshing = new ReentrantLock();
    private volatile List<ShardedTable> tables;
    private volatile Known known;
    private volatile boolean homeAnswers = true;
    private volatile @Nullable Session session;

    Plans(Connector connector, KeyFamily family, List<ShardedTable> tables) {
        this.family = family;
        this.connector = connector;
        this.tables = tables;
        try (Session home = connector.openHome()) {
            this.known = read(home, tables);
        }
    }

    public Plan of(String sql) throws SQLException {
        PlanCache.Text text = known.cache().find(sql);
        if (text != null) {
            return text.plan;
        }
        if (sql.length() > MAX_LENGTH) {
            throw new StatementRefusedException("The statement is longer than " + MAX_LENGTH
                    + " characters. Pass its values as parameters, or use COPY.");
        }
        PlanCache cache = known.cache();
        text = cache.add(sql, () -> {
            if (homeAnswers) {
                refresh(); // It may have been created a moment ago.
            }
        });
        return known.cache().equals(cache) ? text.plan : known.cache().add(sql, () -> {}).plan;
    }

    /** Returns how to find the key of a statement on sharded tables that was given none. */
    public Route route(String sql) {
        PlanCache cache = known.cache();
        return cache.routeOf(cache.textOf(sql), sql);
    }

    /** Returns whether a statement's ON CONFLICT could be with a row of another key. */
    public boolean conflictsAcrossKeys(String sql) {
        return known.cache().textOf(sql).conflictsAcrossKeys();
    }

    /** Returns how to run a statement across shards. {@code planner} runs once for each text and signature. */
    public Program program(String sql, List<Object> signature, SqlFunction<Tables, Program> planner)
            throws SQLException {
        PlanCache cache = known.cache();
        try {
            return cache.programOf(cache.textOf(sql), signature, planner);
        } catch (Unprovable e) {
            if (homeAnswers) {
                refresh(); // A column may have been added a moment ago.
            }
            if (known.cache().equals(cache)) {
                throw e;
            }
            return program(sql, signature, planner);
        }
    }

    public Tables tables() {
        return known.cache().tables;
    }

    void follow(List<ShardedTable> current) {
        tables = current;
        if (!current.equals(known.tables())) {
            refresh();
        }
    }

    /** Reads the schema again if it has changed. While home is down, no deployment can change it. */
    void refresh() {
        refreshing.lock();
        try {
            Session home = session;
            if (home == null) {
                home = connector.openSharedHome();
                session = home;
                home.limitWaitsTo(Duration.ofMillis(TIMEOUT_MILLIS));
            }
            if (SchemaMap.digest(home) != known.digest() || !tables.equals(known.tables())) {
                Known fresh = read(home, tables);
                // Reference tables lose their triggers with the catalog, and would pass for unsharded ones.
                if (home.isTrue("SELECT ringshard.doubt() IS NULL")) {
                    known = fresh;
                }
            }
            homeAnswers = true;
        } catch (ShardException e) {
            homeAnswers = false; // Until it does again, no statement waits for it.
            log.debug("Cannot read the schema", e);
            close();
        } finally {
            refreshing.unlock();
        }
    }

    private Known read(Session home, List<ShardedTable> current) {
        long digest = SchemaMap.digest(home);
        SchemaMap schema = new SchemaMap(home, current);
        return new Known(
                current,
                digest,
                new PlanCache(
                        schema, new TableLayouts(home, schema, new ShardedRelations(home, schema, family, current))));
    }

    @Override
    public void close() {
        Session home = session;
        session = null;
        if (home != null) {
            home.close();
        }
    }
}
