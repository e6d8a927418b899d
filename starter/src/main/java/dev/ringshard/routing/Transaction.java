package dev.ringshard.routing;

import dev.ringshard.commit.Branch;
import dev.ringshard.commit.Capacity;
import dev.ringshard.commit.Preparability;
import dev.ringshard.commit.Span;
import dev.ringshard.commit.TwoPhaseCommit;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.UnresponsiveServerException;
import dev.ringshard.ownership.Gate;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import dev.ringshard.router.Router;
import dev.ringshard.router.View;
import dev.ringshard.sql.Command;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The links that one transaction has joined, and the steps that each must have run. A shard joins when it is first
 * needed, and then catches up on the settings and savepoints so far.
 */
final class Transaction {

    private final Router router;
    private final Links links;
    private Steps steps = Steps.NONE;

    final AbortState abortState;
    final LargeObjectCommit largeObjectCommit = new LargeObjectCommit();
    private @Nullable Key writesUnder;
    private boolean writesSpread;

    /** Rises whenever a statement that may write is about to be sent, with all its parameters bound. */
    int writes;

    private Preparability preparability = Preparability.UNTOUCHED;
    private @Nullable Link writer;

    /** The links that wrote besides {@link #writer}. */
    private List<Link> otherWriters = List.of();

    /** The value of now() that a statement has stored on several shards, which must then hold to the end. */
    @Nullable
    String storedClock;

    /** Null until a second link joins, so that a transaction on one shard pays for none of this. */
    private @Nullable Span span;

    Transaction(Router router, Links links) {
        this.abortState = new AbortState(links, router.getDriverSettings().autosave());
        this.router = router;
        this.links = links;
    }

    /** Joins a link that needs no gate. {@code view} must have been taken before this call. */
    void join(Link link, View view) throws SQLException {
        if (!link.inTransaction()) {
            link.begin(view);
            try {
                joinedOrLeft(link);
                steps.replay(link, 0, steps.size());
            } catch (SQLException e) {
                leave(link); // It lacks savepoints, so a rollback to one could not recover it.
                throw e;
            }
        }
    }

    /** Joins a link, and enters the gate after the settings but before the first savepoint, which could release it. */
    Gate.Answer joinThroughGate(Link link, int token) throws SQLException {
        if (link.used) {
            return Gate.enter(link.connection, token, null);
        }
        if (link.inTransaction()) {
            link.end(false);
        }
        int settings = steps.beforeFirstSavepoint();
        link.begin(router.view());
        try {
            joinedOrLeft(link);
            steps.replay(link, 0, settings);
            Gate.Answer answer = Gate.enter(link.connection, token, null);
            if (answer.verdict() == Gate.Verdict.OPEN) {
                steps.replay(link, settings, steps.size());
            } else {
                leave(link);
            }
            return answer;
        } catch (SQLException e) {
            leave(link);
            throw e;
        }
    }

    /** Lets go of a link that has only read. It may be broken. */
    void leave(Link link) throws SQLException {
        try {
            link.end(false);
        } catch (SQLException e) {
            link.tainted = true;
        }
        joinedOrLeft(link);
    }

    /** Runs a step on every joined link but {@code done}, and keeps it for those that join later. */
    void spread(Command command, Step step, @Nullable Link done) throws SQLException {
        boolean applied = done != null;
        for (Link link = links.first(); link != null; link = link.next) {
            if (link.inTransaction() && !link.equals(done)) {
                try {
                    Steps.run(command, step, link);
                } catch (SQLException e) {
                    if (applied) {
                        abortState.recordPartialWrite(e);
                    }
                    throw e;
                }
                applied = true;
            }
        }
        steps = steps.with(command, step);
    }

    /** Runs {@code work} inside a savepoint on every shard that it uses, and rolls back to that if it throws. */
    <T> T runInSavepoint(Binding.Work<T> work) throws SQLException {
        int stepCount = steps.size();
        spread(Command.SAVEPOINT, Step.of("SAVEPOINT ringshard_statement"), null);
        T result;
        try {
            result = work.run();
        } catch (SQLException | RuntimeException | Error e) {
            links.getDeadline().stop();
            try {
                spread(Command.SAVEPOINT, Step.of("ROLLBACK TO SAVEPOINT ringshard_statement"), null);
                releaseStatementSavepoint(stepCount);
                abortState.clear();
            } catch (SQLException rollbackError) {
                e.addSuppressed(rollbackError);
                abortState.recordPartialWrite(e);
            }
            throw e;
        }
        releaseStatementSavepoint(stepCount);
        return result;
    }

    private void releaseStatementSavepoint(int stepCount) throws SQLException {
        spread(Command.SAVEPOINT, Step.of("RELEASE SAVEPOINT ringshard_statement"), null);
        steps.truncate(stepCount);
    }

    /** Runs the checks and triggers that are deferred to the commit, which can wait for locks. */
    void checkDeferredConstraints() throws SQLException {
        for (Link link = links.first(); link != null; link = link.next) {
            if (link.inTransaction()) {
                Step.of("SET CONSTRAINTS ALL IMMEDIATE").run(link.connection);
            }
        }
    }

    boolean hasSettings() {
        return steps.hasSettings();
    }

    /**
     * Refuses a write under a second key unless every shard can prepare, wherever that key lives today. {@link Key#NONE}
     * stands for home's tables.
     */
    void admitWrite(Key key) throws SQLException {
        if (writesUnder != null && !writesUnder.equals(key)) {
            Capacity.require(
                    router.view().cluster(),
                    writesUnder instanceof Key.Token && key instanceof Key.Token
                            ? "under two shard keys"
                            : "both under a shard key and to an unsharded table");
            preparability = preparability.withSeveralKeys();
        } else if (writesSpread) {
            admitSpreadWrite();
        }
    }

    /** Like {@link #admitWrite}, for a statement that writes under many keys or all. */
    void admitSpreadWrite() throws SQLException {
        Capacity.require(router.view().cluster(), "under several shard keys");
        preparability = preparability.withSeveralKeys();
    }

    /** Refuses a statement that would keep a transaction under several keys from being prepared. */
    void admitTies(Plan plan, boolean underKey) throws SQLException {
        Preparability next = preparability.with(plan.reach().ties(), underKey);
        preparability = plan.reach().writesReference() ? next.withSeveralKeys() : next;
    }

    void wrote(Key key, Link link) {
        writesUnder = key;
        addWriter(link);
    }

    /** Notes a joined link on which a statement writes under many keys or all. */
    void wrote(Link link) {
        writesSpread = true;
        addWriter(link);
    }

    private void addWriter(Link link) {
        link.used |= link.inTransaction();
        if (writer == null) {
            writer = link;
        } else if (!writer.equals(link) && !otherWriters.contains(link)) {
            if (otherWriters.isEmpty()) {
                otherWriters = new ArrayList<>();
            }
            otherWriters.add(link);
        }
    }

    /**
     * Returns the now() of a statement across shards, or null if each shard must keep its own: rows that the transaction
     * has written may hold that, and must still compare as equal to it.
     */
    @Nullable
    String clock(String ofOneShard, boolean stores) {
        if (storedClock != null || writer != null) {
            return storedClock;
        }
        storedClock = stores ? ofOneShard : null;
        return ofOneShard;
    }

    /** Returns what to throw for a statement's failure, which may have been a cancellation to end a deadlock. */
    SQLException explain(SQLException failure) {
        return UnresponsiveServerException.translateStatementFailure(span == null ? failure : span.explain(failure));
    }

    /** Commits or rolls back on every link: by two-phase commit if several have written, and else by the one that has. Returns whether it committed. */
    boolean end(boolean commit) throws SQLException {
        Link decider = writer != null && writer.inTransaction() ? writer : links.anyJoined(null);

        boolean commits = false;
        boolean failsCommit = false;
        try {
            failsCommit = commit && abortState.failsCommit();
            commits = commit && !failsCommit && !abortState.isAborted();
        } finally {
            endAll(decider, commits);
        }
        if (failsCommit) {
            throw new SQLTransactionRollbackException(
                    "The transaction was rolled back, because one of its statements had failed.",
                    AbortState.IN_FAILED_TRANSACTION);
        }
        return commits;
    }

    /** The links that only read end last, so that their locks last until every write can be seen. */
    private void endAll(@Nullable Link decider, boolean commit) throws SQLException {
        Step sessionStep = commit ? steps.toSessionStep() : null;
        List<Link> withSettings = sessionStep == null ? List.of() : listJoinedLinks();
        boolean committed = false;
        try {
            Link creator = largeObjectCommit.getCreator();
            if (commit && creator != null) {
                commitWithNewObjects(creator);
            } else if (commit && !otherWriters.isEmpty()) {
                commitWriters();
            } else if (decider != null) {
                decider.end(commit);
            }
            committed = commit;
        } catch (SQLException e) {
            committed = TwoPhaseCommit.UNFINISHED.equals(e.getSQLState());
            if (!committed && !otherWriters.isEmpty()) {
                // A prepared transaction's settings survive its rollback. Home may hold temporary tables or locks.
                withSettings.stream()
                        .filter(link -> !(link.held && link.shard.equals(Connector.HOME)))
                        .forEach(Link::discard);
            }
            throw explain(e);
        } finally {
            forget();
            for (Link other = links.anyJoined(null); other != null; other = links.anyJoined(null)) {
                try {
                    other.end(committed);
                } catch (SQLException e) {
                    other.tainted = true; // It has no writes left, so its failure must not misreport the outcome.
                    withSettings = withSettings.stream()
                            .filter(Predicate.not(other::equals))
                            .toList();
                }
            }
            if (sessionStep != null && committed) {
                links.remember(sessionStep, withSettings::contains);
            }
        }
    }

    private List<Link> listJoinedLinks() {
        return links.listAll().stream().filter(Link::inTransaction).toList();
    }

    /** {@code home} has created large objects, which must be committed no later than the rows that refer to them. */
    private void commitWithNewObjects(Link home) throws SQLException {
        Link rowWriter = writer;
        if (rowWriter != null
                && otherWriters.isEmpty()
                && !Key.NONE.equals(writesUnder)
                && largeObjectCommit.canCommitFirst(rowWriter, router.view().cluster())) {
            home.end(true);
            rowWriter.end(true);
            return;
        }
        addWriter(home);
        if (otherWriters.isEmpty()) {
            home.end(true);
        } else {
            commitWriters();
        }
    }

    private void commitWriters() throws SQLException {
        List<Branch> prepared = new ArrayList<>();
        Branch onHome = null;
        for (Link link = links.first(); link != null; link = link.next) {
            boolean isHome = link.shard.equals(Connector.HOME);
            boolean keepsLock = isHome && preparability.needsHomePrepared();
            if (link.inTransaction() && (link.equals(writer) || otherWriters.contains(link) || keepsLock)) {
                if (link.copying) {
                    link.abort();
                }
                // Under a function whose SQL cannot be known, even a read-only transaction counts as a writer.
                if (isHome && !keepsLock && !links.isReadOnly()) {
                    onHome = branchOf(link);
                } else {
                    prepared.add(branchOf(link));
                }
            }
        }
        router.coordinator().commit(span(), prepared, onHome);
    }

    private void forget() {
        abortState.clear();
        steps = Steps.NONE;
        largeObjectCommit.reset();
        writesUnder = null;
        writesSpread = false;
        storedClock = null;
        preparability = Preparability.UNTOUCHED;
        writer = null;
        otherWriters = List.of();
        if (span != null) {
            span.end();
            span = null;
        }
    }

    private void joinedOrLeft(Link link) throws SQLException {
        if (span != null || (link.inTransaction() && links.anyJoined(link) != null)) {
            List<Branch> joined = new ArrayList<>();
            for (Link each = links.first(); each != null; each = each.next) {
                if (each.inTransaction() && !each.connection.isClosed()) {
                    joined.add(branchOf(each));
                }
            }
            span().runsOn(joined);
        }
    }

    private Span span() {
        if (span == null) {
            span = router.coordinator().span();
        }
        return span;
    }

    private static Branch branchOf(Link link) {
        return new Branch(link.shard, link.connection);
    }
}
