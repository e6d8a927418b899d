package dev.ringshard.routing;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import dev.ringshard.router.Pools;
import dev.ringshard.router.Router;
import dev.ringshard.router.View;
import dev.ringshard.sql.Command;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLState;

/**
 * Binds a connection's statements to shards, afresh for each transaction. Every statement calls {@link #begin}, runs on
 * the link that it is given, and reports {@link #succeeded} or {@link #failed}.
 */
final class Binding {

    /** Work on the shards. */
    interface Work<T> {
        T run() throws SQLException;
    }

    private static final Set<String> RESULT_MISMATCH_STATES =
            Set.of(PSQLState.NO_DATA.getState(), PSQLState.TOO_MANY_RESULTS.getState());

    private final Router router;
    private final Links links;
    final Transaction transaction;

    final Claims claims;
    final ReferenceWrite references;
    boolean autoCommit;

    /** The search path may no longer be the configured one. */
    boolean settingsChanged;

    /** Set while a statement across shards runs that may read from standbys. */
    @Nullable
    StandbyReads standbys;

    private @Nullable Link previous;
    private boolean keyGenerated;

    /** The transaction is one statement's own. */
    private boolean lone;

    private List<Runnable> afterTransaction = List.of();

    /** Whose statement changed a setting as a side effect, which cannot be repeated on other shards. */
    private @Nullable Key localSetter;

    private @Nullable Key sessionSetter;

    /** The value of {@link #sessionSetter} when the transaction began, which a rollback restores. */
    private @Nullable Key initialSessionSetter;

    Binding(Router router, Links links, boolean autoCommit) {
        this.router = router;
        this.links = links;
        this.transaction = new Transaction(router, links);
        this.claims = new Claims(router, links, transaction);
        this.references = new ReferenceWrite(router, links, transaction);
        this.autoCommit = autoCommit;
    }

    /** Returns where a statement must run. With {@code gated}, its outcome will need no check afterwards. */
    Link begin(Plan plan, Key given, boolean gated) throws SQLException {
        Key key = given instanceof Key.Any ? new Key.Token(claims.anyToken()) : given;
        if (plan.needsKey() && !(key instanceof Key.Token)) {
            throw Refusals.noKey(plan.reach(), key);
        }
        if (plan.reach().sharded() != null && plan.reach().unsharded() != null) {
            throw Refusals.mixesKinds(plan.reach());
        }
        if (plan.followsSession() && keyGenerated) {
            throw Refusals.lastValueUnknown();
        }
        links.requireActive();
        claims.nextStatement();
        boolean keyed = key instanceof Key.Token && !plan.belongsOnHome();
        boolean writes = !autoCommit && plan.writes() && !(given instanceof Key.Any);
        Key under = keyed ? key : Key.NONE;
        if (under instanceof Key.Token token) {
            router.traffic().count(token);
        }
        if (writes) {
            transaction.admitWrite(under);
        }
        if (!autoCommit) {
            transaction.admitTies(plan, keyed);
        }
        if (!plan.appliesEverywhere() && !(given instanceof Key.Any)) {
            keepSettingsInReach(plan, under);
        }
        try {
            Link link;
            if (plan.appliesEverywhere()) {
                link = joinAnyShard(key);
            } else {
                link = keyed ? claims.use(((Key.Token) key).value(), gated, autoCommit).link : join(keylessShard(plan));
                link.used = link.inTransaction();
                previous = link;
            }
            if (!autoCommit
                    && (plan.reach().ties().locks() || plan.reach().ties().unpreparable())) {
                transaction.largeObjectCommit.recordTies(link, keyed);
            }
            link.tainted |= plan.keepsSession();
            link.held |= plan.holdsSession() && !plan.appliesEverywhere();
            if (writes) {
                transaction.wrote(under, link);
            }
            return link;
        } catch (SQLException | RuntimeException e) {
            endLoneStatementAfter(e);
            throw e;
        }
    }

    /** {@code guarded} says that the statement changed sharded rows, and so passed the guard. */
    void succeeded(boolean guarded) throws SQLException {
        try {
            references.end();
            Claim claim = claims.current();
            // A lone write that passed the guard has committed on the owner, whatever became of the lease.
            if (claim != null && !(autoCommit && guarded)) {
                claim.confirm(autoCommit);
            }
        } catch (SQLException | RuntimeException e) {
            endLoneStatementAfter(e);
            throw e;
        }
        if (autoCommit) {
            commitStatement();
        }
    }

    /** Returns what to throw: an error such as a duplicate key is an answer too, and a former owner's is not true. */
    SQLException failed(SQLException failure) {
        Claim claim = claims.current();
        SQLException outcome = claim != null ? claim.doubt(explain(failure), router, autoCommit) : explain(failure);
        endLoneStatementAfter(outcome);
        return outcome;
    }

    /** Does work in the open transaction, or else in one of its own. */
    <T> T atomically(Work<T> work) throws SQLException {
        if (!autoCommit) {
            return runWithAutosave(() -> {
                int writes = transaction.writes;
                try {
                    return explaining(work);
                } catch (SQLException | RuntimeException | Error e) {
                    if (transaction.writes != writes && !lone) {
                        transaction.abortState.recordPartialWrite(e);
                    }
                    throw e;
                }
            });
        }
        T result;
        autoCommit = false;
        lone = true;
        try {
            result = explaining(work);
        } catch (SQLException | RuntimeException | Error e) {
            autoCommit = true;
            endLoneStatementAfter(e);
            throw e;
        } finally {
            autoCommit = true;
            lone = false;
        }
        commitStatement();
        return result;
    }

    /** With the driver's {@code autosave=always}, an error of {@code work} rolls it back on every shard. */
    <T> T runWithAutosave(Work<T> work) throws SQLException {
        if (endsWithStatement() || !transaction.abortState.autosave) {
            return work.run();
        }
        try {
            return transaction.runInSavepoint(work);
        } catch (SQLException | RuntimeException | Error e) {
            claims.doubtGates();
            throw e;
        }
    }

    boolean isAborted() throws SQLException {
        return !autoCommit && transaction.abortState.isAborted();
    }

    void requireNotAborted() throws SQLException {
        if (!autoCommit) {
            transaction.abortState.requireNotAborted();
        }
    }

    /** Reports the error with which one of the application's calls ends. */
    void recordError(SQLException error) {
        if (!autoCommit) {
            transaction.abortState.recordError(error);
        }
    }

    /** Commits the transaction of a statement in autocommit mode. */
    private void commitStatement() throws SQLException {
        // A commit across shards cannot be cancelled safely, so its lock waits are moved before it.
        if (links.getDeadline().isRunning()) {
            try {
                transaction.checkDeferredConstraints();
            } catch (SQLException e) {
                SQLException failure = explain(e);
                endLoneStatementAfter(failure);
                throw failure;
            }
        }
        end(true);
    }

    private <T> T explaining(Work<T> work) throws SQLException {
        try {
            return work.run();
        } catch (SQLException e) {
            throw explain(e);
        }
    }

    /** Returns whether the running statement's transaction ends before its rows are read, which would close a cursor. */
    boolean endsWithStatement() {
        return autoCommit || lone;
    }

    boolean hasSettingOnOneShard() {
        return sessionSetter != null || localSetter != null;
    }

    /** Refuses a statement across shards if some of them would miss a setting. */
    void admitFanOut() throws SQLException {
        if (hasSettingOnOneShard()) {
            throw Refusals.settingOutOfReach();
        }
        claims.nextStatement();
        previous = null;
    }

    /** Readies the transaction for a statement across shards that writes under the keys, or else on home. Returns what notes a link that it writes on. */
    Consumer<Link> admitWrites(Key.Many keys, boolean onHome) throws SQLException {
        Key only = onHome
                ? Key.NONE
                : keys.ranges().size() == 1
                        ? new Key.Token(keys.ranges().list().getFirst().from())
                        : null;
        if (only == null) {
            transaction.admitSpreadWrite();
        } else {
            transaction.admitWrite(only);
        }
        return link -> {
            transaction.writes++;
            if (only == null) {
                transaction.wrote(link);
            } else {
                transaction.wrote(only, link);
            }
        };
    }

    /** Returns a link to each of the shards, which are in the order of their names. {@code view} was taken before this call. */
    List<Link> joinAll(Collection<String> shards, View view) throws SQLException {
        List<Link> all = links.toAll(shards);
        for (int i = 0; i < all.size() && !autoCommit; i++) {
            transaction.join(all.get(i), view);
        }
        return all;
    }

    /** Without a cursor, the driver reads all rows of {@code link} at once, as it does on one database in autocommit mode. */
    boolean canOpenCursor(Link link) {
        return links.canOpenCursor(link);
    }

    /**
     * Releases the links that a closed statement across shards leaves idle. It keeps the one whose session answers
     * {@code lastval()}, and those that would be closed instead of reused, unless they occupy a reserve.
     */
    void releaseSurplusLinks() throws SQLException {
        links.releaseIdle(link -> !link.equals(previous) && (!link.tainted || link.borrowed.isFromReserve()));
    }

    void afterTransaction(Runnable action) {
        afterTransaction =
                Stream.concat(afterTransaction.stream(), Stream.of(action)).toList();
    }

    SQLException explain(SQLException failure) {
        return transaction.explain(failure);
    }

    void endLoneStatementAfter(Throwable failure) {
        if (autoCommit) {
            try {
                end(false);
            } catch (SQLException e) {
                failure.addSuppressed(e);
            }
        } else {
            references.endAfter(failure);
        }
    }

    /** Runs {@code execution}, a setting or a savepoint command on {@code link}, and repeats it on the other shards. */
    <T> T applyEverywhere(Plan plan, Call call, Link link, Work<T> execution) throws SQLException {
        T result;
        try {
            result = execution.run();
        } catch (SQLException e) {
            // The driver rejects executeQuery without rows, and executeUpdate with rows, after the server has run it.
            if (AbortState.isClientError(e) && RESULT_MISMATCH_STATES.contains(e.getSQLState())) {
                spreadCall(plan, call, link);
            }
            throw e;
        }
        spreadCall(plan, call, link);
        return result;
    }

    private void spreadCall(Plan plan, Call call, Link done) throws SQLException {
        spread(plan.command(), Step.of(call), done);
        Command setting = plan.reach().setting();
        if (plan.command() == Command.SAVEPOINT && setting != null) {
            spread(setting, connection -> {}, null); // The same text also changed a setting.
        }
    }

    /** Repeats a setting or a savepoint, which has run on {@code done}, on the other shards now and later. */
    void spread(Command command, Step step, @Nullable Link done) throws SQLException {
        settingsChanged |= command != Command.SAVEPOINT;
        if (!autoCommit) {
            if (command == Command.SAVEPOINT) {
                claims.doubtGates();
            }
            transaction.spread(command, step, done);
            if (command == Command.SAVEPOINT) {
                transaction.abortState.clear(); // Only a rollback to a savepoint gets here in an aborted transaction.
            }
        } else if (command == Command.SESSION_SETTING) {
            links.remember(step, link -> link.equals(done));
        }
    }

    void end(boolean commit) throws SQLException {
        links.getDeadline().stop();
        try {
            if (!transaction.end(commit) && !autoCommit) {
                sessionSetter = initialSessionSetter;
            }
        } finally {
            initialSessionSetter = sessionSetter;
            references.forget();
            claims.end();
            if (!afterTransaction.isEmpty()) {
                afterTransaction.forEach(Runnable::run);
                afterTransaction = List.of();
            }

            localSetter = null;
        }
    }

    /** Returns a link for work that touches no rows, such as metadata, preferring one that will be needed anyway. */
    Link anyLink(Key key) throws SQLException {
        Link held = links.first();
        return links.to(key instanceof Key.Token || held == null ? shardOf(key) : held.shard);
    }

    /** Returns a link that the transaction has joined, and joins the shard of {@code key} if there is none. */
    Link joinAnyShard(Key key) throws SQLException {
        Link joined = links.anyJoined(null);
        return joined != null ? joined : join(shardOf(key));
    }

    /** Returns the shard's link for work that belongs to the transaction, and to no key. */
    Link joinShard(String shard) throws SQLException {
        Link link = join(shard);
        link.used = link.inTransaction();
        return link;
    }

    List<Link> listLinks() {
        return links.listAll();
    }

    /** Returns a link for a query of routing's own. It sees what the transaction has written and set. */
    Link aside(String shard) throws SQLException {
        return transaction.hasSettings() ? join(shard) : links.to(shard);
    }

    /** Returns the shards that this connection has a link to, the latest first. */
    List<String> shardsInUse() {
        return links.listAll().stream()
                .map(link -> link.shard)
                .filter(server -> Pools.shardOf(server).equals(server))
                .toList();
    }

    /** Returns whether names may mean this connection's temporary tables. */
    boolean holdsSession() {
        Link home = links.find(Connector.HOME);
        return home != null && home.held;
    }

    /** Follows the shards' gates to a token's owner, finishing any move that stopped between two of them. */
    String ownerOf(int token) throws SQLException {
        String owner = begin(Plan.INERT, new Key.Token(token), true).shard;
        succeeded(false);
        return owner;
    }

    /** The session that drew the key is not the one that inserts it. */
    void keyWasGenerated() {
        keyGenerated = true;
    }

    private void keepSettingsInReach(Plan plan, Key under) throws SQLException {
        Key setter = sessionSetter != null ? sessionSetter : localSetter;
        if (setter != null && !setter.equals(under)) {
            throw Refusals.settingOutOfReach();
        }
        if (plan.reach().setting() == Command.SESSION_SETTING) {
            sessionSetter = under;
        } else if (plan.reach().setting() == Command.LOCAL_SETTING) {
            localSetter = under;
        }
    }

    private String shardOf(Key key) {
        return key instanceof Key.Token token ? router.view().cluster().ring().ownerOf(token.value()) : Connector.HOME;
    }

    private String keylessShard(Plan plan) {
        return plan.followsSession() && !plan.belongsOnHome() && previous != null ? previous.shard : Connector.HOME;
    }

    private Link join(String shard) throws SQLException {
        Link link = links.to(shard);
        if (!autoCommit) {
            transaction.join(link, router.view());
        }
        return link;
    }
}
