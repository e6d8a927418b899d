package dev.ringshard.routing;

import dev.ringshard.jdbc.Poolers;
import dev.ringshard.router.Activity;
import dev.ringshard.router.BorrowedConnection;
import dev.ringshard.router.Borrower;
import dev.ringshard.router.Pools;
import dev.ringshard.router.ShardPool;
import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The pooled connections behind one routing connection, one a shard and a second beside a cursor, all with the same settings. */
final class Links implements Borrower {

    private final Pools pools;
    private final Activity activity;
    private @Nullable Link first;
    private @Nullable Map<String, Step> settings;
    private List<Step> sessionSteps = List.of();
    private boolean readOnly;
    private boolean readOnlySet;
    private StatementDeadline deadline = StatementDeadline.NONE;
    private volatile boolean aborted;

    Links(Pools pools, Activity activity, boolean readOnly) {
        this.pools = pools;
        this.activity = activity;
        this.readOnly = readOnly;
    }

    /** Starts the deadline of the statement that is about to run. */
    StatementDeadline startDeadline(int timeoutSeconds) {
        deadline = StatementDeadline.start(timeoutSeconds, this::listAll);
        return deadline;
    }

    StatementDeadline getDeadline() {
        return deadline;
    }

    /** Throws if the running statement must end: its deadline has expired, or the connection has been aborted. */
    @Override
    public void requireActive() throws SQLException {
        if (aborted) {
            throw new SQLNonTransientConnectionException("The connection was aborted.", "08003");
        }
        deadline.requireNotExpired();
    }

    /** Any thread may call this. Links are added and removed under the same lock. */
    synchronized List<Link> listAll() {
        return Stream.iterate(first, Objects::nonNull, link -> link.next).toList();
    }

    /** Closes every link's socket. Any thread may call this. */
    synchronized void abortAll() throws SQLException {
        aborted = true;
        for (Link link = first; link != null; link = link.next) {
            link.abort();
        }
    }

    /** Returns the link that was borrowed last, from which {@link Link#next} leads to the others. */
    @Nullable
    Link first() {
        return first;
    }

    @Nullable
    Link find(String shard) {
        Link link = first;
        while (link != null && !(link.shard.equals(shard) && link.isAvailable())) {
            link = link.next;
        }
        return link;
    }

    /** Returns a link to the shard. Idle links go back first, so that no one waits for a pool while sitting on another. */
    Link to(String shard) throws SQLException {
        return to(shard, false);
    }

    /**
     * Returns a link to each of the shards, which are in the order of their names. A connection that starts out with none
     * can wait at each shard's own pool, since all that wait there do so in that order.
     */
    List<Link> toAll(Collection<String> shards) throws SQLException {
        for (String shard : shards) {
            if (find(shard) == null) {
                releaseIdle();
                break;
            }
        }
        boolean inOrder = first == null;
        List<Link> found = new ArrayList<>(shards.size());
        try {
            for (String shard : shards) {
                Link link = to(shard, inOrder);
                link.openStatements++;
                found.add(link);
            }
            return found;
        } finally {
            found.forEach(link -> link.openStatements--);
        }
    }

    private Link to(String shard, boolean inOrder) throws SQLException {
        requireActive();
        Link link = find(shard);
        if (link != null && !link.inTransaction() && link.connection.isClosed()) {
            link.held = false;
            link.openStatements = 0;
            link = null;
        }
        if (link == null) {
            releaseIdle();
            link = borrow(shard, inOrder);
        }
        while (!link.inTransaction() && link.sessionStepsRun < sessionSteps.size()) {
            link.tainted = true;
            sessionSteps.get(link.sessionStepsRun).run(link.connection);
            link.sessionStepsRun++;
        }
        return link;
    }

    private Link borrow(String shard, boolean inOrder) throws SQLException {
        Link link;
        try {
            ShardPool pool = pools.of(shard);
            BorrowedConnection borrowed = inOrder || first == null
                    ? pool.borrow(this)
                    : pools.getReserveAllocator().borrow(pool, this);
            link = new Link(shard, borrowed, activity.of(shard));
        } catch (SQLException e) {
            requireActive(); // A wait that the statement gave up is no error of the shard's.
            activity.of(shard).unreached(e);
            throw e;
        }
        try {
            if (readOnlySet) {
                link.connection.setReadOnly(readOnly);
            }
            if (settings != null) {
                for (Step setting : settings.values()) {
                    setting.run(link.connection);
                }
            }
        } catch (SQLException | RuntimeException e) {
            link.release();
            throw e;
        }
        synchronized (this) {
            link.next = first;
            first = link;
        }
        requireActive();
        return link;
    }

    @Override
    public Map<String, Integer> getBackendPids() {
        Map<String, Integer> pids = new HashMap<>();
        for (Link link : listAll()) {
            try {
                pids.putIfAbsent(link.shard, Poolers.backendPid(link.connection));
            } catch (SQLException e) {
                // The link has been released or is broken, so it waits for no lock.
            }
        }
        return pids;
    }

    /**
     * Returns whether a cursor may occupy {@code link} outside a transaction, which makes later statements borrow a second
     * link to its shard. That is refused if there is a second link already, or if the reserve has no room for one.
     */
    boolean canOpenCursor(Link link) {
        for (Link other = first; other != null; other = other.next) {
            if (!other.equals(link) && other.shard.equals(link.shard) && !other.isIdle()) {
                return false;
            }
        }
        return !link.borrowed.emergency();
    }

    @Override
    public boolean blocksOtherSessions() throws SQLException {
        for (Link link = first; link != null; link = link.next) {
            if (link.holdsUpOthers()) {
                return true;
            }
        }
        return false;
    }

    /** Returns a link that the transaction has joined, if there is one besides {@code except}. */
    @Nullable
    Link anyJoined(@Nullable Link except) {
        Link link = first;
        while (link != null && (!link.inTransaction() || link.equals(except))) {
            link = link.next;
        }
        return link;
    }

    boolean anyFailed() throws SQLException {
        for (Link link = first; link != null; link = link.next) {
            if (link.inTransaction() && (link.connection.isClosed() || link.hasFailed())) {
                return true;
            }
        }
        return false;
    }

    /** Makes the transaction fail on every shard, as after any error, for a statement that has done only a part of its writes. */
    void failAll(Throwable cause) {
        for (Link link = first; link != null; link = link.next) {
            try {
                link.fail();
            } catch (SQLException e) {
                cause.addSuppressed(e);
            }
        }
    }

    boolean isReadOnly() {
        return readOnly;
    }

    void setReadOnly(boolean value) throws SQLException {
        for (Link link = first; link != null; link = link.next) {
            if (link.isAvailable()) {
                link.connection.setReadOnly(value);
            }
        }
        readOnly = value;
        readOnlySet = true;
    }

    /** Applies a JDBC setting that the pool resets, now and to every later link. It replaces one of the same name. */
    void set(String name, Step setting) throws SQLException {
        for (Link link = first; link != null; link = link.next) {
            if (link.isAvailable()) {
                setting.run(link.connection);
            }
        }
        if (settings == null) {
            settings = new LinkedHashMap<>();
        }
        settings.put(name, setting);
    }

    /** Keeps a session setting for the links that have yet to run it: those that {@code ranIt} does not accept. */
    void remember(Step step, Predicate<Link> ranIt) {
        if (sessionSteps.isEmpty()) {
            sessionSteps = new ArrayList<>();
        }
        sessionSteps.add(step);
        for (Link link = first; link != null; link = link.next) {
            if (ranIt.test(link)) {
                link.sessionStepsRun = sessionSteps.size();
            }
        }
    }

    void releaseIdle() throws SQLException {
        releaseIdle(_ -> true);
    }

    /** Releases the idle links that {@code filter} accepts. */
    void releaseIdle(Predicate<Link> filter) throws SQLException {
        Link before = null;
        for (Link link = first; link != null; link = link.next) {
            if (!link.isIdle() || !filter.test(link)) {
                before = link;
                continue;
            }
            synchronized (this) {
                if (before == null) {
                    first = link.next;
                } else {
                    before.next = link.next;
                }
            }
            deadline.awaitCancelRequests();
            link.release();
        }
    }

    void releaseAll() throws SQLException {
        Link link = first;
        if (link != null) {
            first = link.next;
            try {
                link.release();
            } finally {
                releaseAll();
            }
        }
    }
}
