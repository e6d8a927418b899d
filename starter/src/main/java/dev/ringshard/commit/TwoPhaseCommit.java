package dev.ringshard.commit;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Parallel;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.SqlStates;
import dev.ringshard.jdbc.UnresponsiveServerException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One commit on several shards, in three round trips: the branches prepare, home commits the decision, and the branches
 * commit. Whatever this leaves prepared, a {@link Resolver} ends as the catalog says.
 */
public final class TwoPhaseCommit {

    /** The SQLSTATE of a commit that is decided, but that some shard does not show yet. */
    public static final String UNFINISHED = "RS005";

    /** How long a commit waits for a server to come back, so that it can say how the transaction ended. */
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    private static final Duration RETRY = Duration.ofMillis(50);

    /** Lends a connection to home, and never waits for a borrower that may be waiting for a row. */
    public interface HomePool {
        /** Runs {@code work}, which commits by itself, on a connection that is not in autocommit mode. */
        void runInTransaction(Session.Work<Boolean> work) throws SQLException;
    }

    private final Connector connector;
    private final Supplier<ClusterState> cluster;
    private final GlobalId id;
    private final List<Branch> branches;
    private final BiConsumer<String, SQLException> errors;

    /** The branches that are prepared, or that may be since their answer was lost. */
    private final Set<Branch> prepared = ConcurrentHashMap.newKeySet();

    TwoPhaseCommit(
            Connector connector,
            Supplier<ClusterState> cluster,
            UUID id,
            List<Branch> branches,
            BiConsumer<String, SQLException> errors) {
        this.connector = connector;
        this.cluster = cluster;
        this.id = new GlobalId(cluster.get().id(), id, System.currentTimeMillis());
        this.branches = branches;
        this.errors = errors;
    }

    /**
     * Returns once every shard shows the transaction. After a failure the caller rolls its connections back.
     *
     * @param onHome a branch that is not prepared, and commits with the decision
     */
    void run(@Nullable Branch onHome, HomePool pool) throws SQLException {
        try {
            Parallel.map(branches, this::prepare, () -> {});
        } catch (SQLException | RuntimeException e) {
            rollBack();
            throw e;
        }
        if (onHome != null) {
            try {
                decide(onHome.connection(), false);
            } catch (SQLException e) {
                handleDecisionFailure(e);
            }
        } else {
            decideApart(pool);
        }
        // Home comes last, since its advisory locks may protect rows on the others.
        for (boolean home : new boolean[] {false, true}) {
            Parallel.map(
                    branches.stream()
                            .filter(branch -> branch.shard().equals(Connector.HOME) == home)
                            .toList(),
                    this::commit,
                    () -> {});
        }
    }

    private boolean prepare(Branch branch) throws SQLException {
        try {
            Prepared.prepare(branch.connection(), id.on(branch.shard()));
            return prepared.add(branch);
        } catch (SQLException e) {
            errors.accept(branch.shard(), e);
            if (SqlStates.isLoss(e)) {
                prepared.add(branch);
            }
            throw Failures.notPrepared(branch.shard(), e);
        }
    }

    private void decideApart(HomePool pool) throws SQLException {
        AtomicBoolean connected = new AtomicBoolean();
        try {
            pool.runInTransaction(home -> {
                connected.set(true);
                decide(home, true);
                return true;
            });
        } catch (SQLException e) {
            if (!connected.get()) {
                errors.accept(Connector.HOME, e);
                rollBack();
                throw Failures.lost(Connector.HOME, e);
            }
            handleDecisionFailure(e);
        }
    }

    private void decide(Connection home, boolean fresh) throws SQLException {
        Decisions.commit(home, fresh, id, branches.stream().map(Branch::shard).toList());
    }

    /** Returns only if the decision to commit was recorded despite {@code failure}. */
    private void handleDecisionFailure(SQLException failure) throws SQLException {
        errors.accept(Connector.HOME, failure);
        if (!SqlStates.isLoss(failure)) {
            rollBack();
            throw failure;
        }
        findOut(failure);
    }

    /** The decision may have been made, or may still be on its way. Settling it makes the answer final. */
    private void findOut(SQLException loss) throws SQLException {
        boolean commits;
        try {
            commits = patiently(loss, () -> aside(Connector.HOME, home -> new Decisions(home).settle(id)));
        } catch (SQLException e) {
            loss.addSuppressed(e);
            throw Failures.unknown(loss);
        }
        if (!commits) {
            // With no branch left, a resolver may as well have committed them all and forgotten the decision.
            throw rollBack() ? Failures.lost(Connector.HOME, loss) : Failures.unknown(loss);
        }
    }

    private boolean commit(Branch branch) throws SQLException {
        try {
            return end(branch, true);
        } catch (SQLException first) {
            try {
                return patiently(first, () -> endAside(branch, true));
            } catch (SQLException e) {
                e.addSuppressed(first);
                throw Failures.unfinished(branch.shard(), e);
            }
        }
    }

    /** Returns whether any branch was still prepared. One that cannot be reached is left to the resolver. */
    private boolean rollBack() throws SQLException {
        return Parallel.map(List.copyOf(prepared), this::rollBack, () -> {}).contains(true);
    }

    private boolean rollBack(Branch branch) {
        try {
            return end(branch, false);
        } catch (SQLException first) {
            try {
                return endAside(branch, false);
            } catch (SQLException e) {
                return false;
            }
        }
    }

    private boolean end(Branch branch, boolean commit) throws SQLException {
        Connection connection = branch.connection();
        try {
            connection.setAutoCommit(true); // The driver knows that PREPARE ended the transaction, and sends nothing.
            return Prepared.end(connection, id.on(branch.shard()), commit);
        } catch (SQLException e) {
            errors.accept(branch.shard(), e);
            throw e;
        } finally {
            if (!connection.isClosed()) {
                connection.setAutoCommit(false);
            }
        }
    }

    private boolean endAside(Branch branch, boolean commit) throws SQLException {
        // A shard that a job has removed serves no reads, so nothing needs to wait for it.
        return cluster.get().shards().containsKey(branch.shard())
                && aside(
                        branch.shard(),
                        shard -> shard.jdbc(connection -> Prepared.end(connection, id.on(branch.shard()), commit)));
    }

    private boolean aside(String name, Predicate<Session> work) throws SQLException {
        Shard shard = cluster.get().shards().get(name);
        if (shard == null) {
            throw new SQLException("Shard " + name + " has been removed.", "08001");
        }
        try (Session session = Lookout.connect(connector, id.cluster(), name, shard.url())) {
            return work.test(session);
        } catch (ShardException e) {
            throw e.toSqlException();
        } catch (SetupException e) {
            throw new SQLException(e.getMessage(), "08004", e);
        }
    }

    private interface Try {
        boolean run() throws SQLException;
    }

    /** Tries only once if {@code loss} was caused by an unresponsive server, which has been waited for already. */
    private static boolean patiently(SQLException loss, Try work) throws SQLException {
        if (UnresponsiveServerException.isCauseOf(loss)) {
            return work.run();
        }
        long started = System.nanoTime();
        while (true) {
            try {
                return work.run();
            } catch (SQLException e) {
                if (System.nanoTime() - started > PATIENCE.toNanos()
                        || Thread.currentThread().isInterrupted()) {
                    throw e;
                }
                LockSupport.parkNanos(RETRY.toNanos());
            }
        }
    }
}
