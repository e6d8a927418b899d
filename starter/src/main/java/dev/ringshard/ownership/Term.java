package dev.ringshard.ownership;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import java.sql.SQLException;
import java.util.Deque;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * One epoch of leadership: its connections and its fenced transactions. Before it first works on a shard, it ends
 * the backends of earlier terms there and stamps its epoch, so that nothing of theirs can commit afterwards.
 */
public final class Term implements AutoCloseable {

    /** For transactions that hold a lock that others need, so that a frozen leader loses it soon. */
    private static final String BRIEF =
            "SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL tcp_user_timeout = '5s'; ";

    private final Connector connector;
    private final ClusterState cluster;
    private final long epoch;
    private final Set<String> stamped = ConcurrentHashMap.newKeySet();
    private final Set<Session> open = ConcurrentHashMap.newKeySet();
    private final Map<String, Deque<Session>> idle = new ConcurrentHashMap<>();
    private final Map<String, String> serverStartTimes = new ConcurrentHashMap<>();
    private volatile boolean closed;

    public Term(Connector connector, ClusterState cluster, long epoch) {
        this.connector = connector;
        this.cluster = cluster;
        this.epoch = epoch;
    }

    /** Returns the cluster as it was when the term began. */
    public ClusterState cluster() {
        return cluster;
    }

    public Connector getConnector() {
        return connector;
    }

    /** Returns the shards that the term has worked on so far. */
    public Set<String> shardsVisited() {
        return Set.copyOf(stamped);
    }

    /** Lends a session on a shard. */
    public <T> T with(String shard, Function<Session, T> work) {
        Deque<Session> sessions = idle.computeIfAbsent(shard, name -> new ConcurrentLinkedDeque<>());
        Session session = sessions.pollFirst();
        if (session == null) {
            session = connect(shard);
        }
        try {
            T result = work.apply(session);
            sessions.addFirst(session);
            return result;
        } catch (RuntimeException e) {
            open.remove(session);
            session.close();
            throw e;
        }
    }

    public void use(String shard, Consumer<Session> work) {
        with(shard, session -> {
            work.accept(session);
            return true;
        });
    }

    /** Returns the SQL that must open each of this term's transactions on a shard. */
    public String fence() {
        return "SELECT ringshard.fence(" + epoch + ")";
    }

    /** Returns the SQL that opens a fenced transaction whose writes pass the guard and fire no user trigger. */
    public String fenceAsMover() {
        return "SET LOCAL session_replication_role = replica; SET LOCAL ringshard.mover = on; " + fence();
    }

    /** Runs a short fenced transaction on a shard's side of the moves. */
    public <T> T decide(String shard, Function<Ownership, T> work) {
        return with(shard, session -> session.transaction(BRIEF + fence(), () -> work.apply(new Ownership(session))));
    }

    public void change(String shard, Consumer<Ownership> work) {
        use(shard, session -> session.transaction(BRIEF + fence(), () -> work.accept(new Ownership(session))));
    }

    /** Runs a short fenced transaction on the catalog. */
    public <T> T askCatalog(Function<Session, T> work) {
        return with(
                Connector.HOME,
                home -> home.transaction(BRIEF + "SELECT ringshard.lead(" + epoch + ")", () -> work.apply(home)));
    }

    public void changeCatalog(Consumer<Session> work) {
        askCatalog(home -> {
            work.accept(home);
            return true;
        });
    }

    /** Throws {@link CancellationException} once the term is closed. */
    public void requireOpen() {
        if (closed) {
            throw new CancellationException("The leader's term has ended");
        }
    }

    private Session connect(String shard) {
        requireOpen();
        Session session = connector.open(shard, cluster.shard(shard).url(), "ringshard-leader " + epoch);
        open.add(session);
        if (closed) {
            session.close();
            requireOpen();
        }
        requireSameServer(session);
        new Identity(cluster.id(), shard).require(session);
        if (!shard.equals(Connector.HOME)) {
            try (Session home = connector.openHome()) {
                RestoreCheck.requireSameHistory(home, session);
            }
            Identity.FORMAT.install(session);
        }
        // Rows cross between servers as text where binary will not do, and are checksummed as text.
        session.execute("""
                SET idle_in_transaction_session_timeout = '1h';
                SET client_connection_check_interval = '1s';
                SET TimeZone = 'UTC'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3;
                SET bytea_output = 'hex'; SET lc_monetary = 'C'; SET xmloption = 'content'; SET array_nulls = on
                """);
        if (!stamped.contains(shard)) {
            stamp(session);
            stamped.add(shard);
        }
        return session;
    }

    /** Ends the term after a restart or a failover: the new server may lack what the term has committed and verified. */
    private void requireSameServer(Session session) {
        String startTime = session.strings("SELECT extract(epoch FROM pg_postmaster_start_time())")
                .getFirst();
        if (!serverStartTimes.computeIfAbsent(session.shard(), _ -> startTime).equals(startTime)) {
            close();
            throw new ShardException(
                    session.shard(), new SQLException("its server has restarted or failed over.", "08006"));
        }
    }

    /** A commit that waits for a standby is left to finish. Ended, it would be seen here and yet be lost in a promotion. */
    private void stamp(Session session) {
        session.call("""
                SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                WHERE datname = current_database() AND pg_has_role(usesysid, 'USAGE')
                  AND wait_event IS DISTINCT FROM 'SyncRep'
                  AND substring(application_name FROM '^ringshard-leader (\\d{1,18})$')::bigint < ?
                """, epoch);
        session.transaction(BRIEF + "SET LOCAL lock_timeout = '2s'", () -> {
            session.update("UPDATE ringshard.identity SET epoch = ? WHERE epoch < ?", epoch, epoch);
            session.execute(fence());
        });
    }

    /** Cuts every connection of the term, from any thread. Whatever they were doing rolls back. */
    @Override
    public void close() {
        closed = true;
        open.forEach(Session::close);
    }
}
