package dev.ringshard.routing;

import static java.util.Objects.requireNonNull;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.key.Route;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import io.micrometer.observation.Observation;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** A statement that finds its shard each time it is executed. */
class RoutingStatement extends StatementState {

    /** One of the ways to execute. */
    interface Execution<T> {
        T run(Statement statement, String sql) throws SQLException;
    }

    interface Combination {
        void run(Outcome outcome) throws SQLException;
    }

    private @Nullable Batch batch;

    RoutingStatement(RoutingConnection connection, ResultKind kind) {
        super(connection, kind);
    }

    @Override
    Statement create(Connection shard) throws SQLException {
        return shard.createStatement(kind.type(), kind.concurrency(), kind.holdability());
    }

    /** Returns the shard's statement, ready for the call. */
    Statement ready(Link link, Call call) throws SQLException {
        return on(link);
    }

    void addToBatch(Statement statement, Call call) throws SQLException {
        statement.addBatch(call.sql());
    }

    /** Returns a statement on a shard for one share of a batch, all of whose entries are like {@code sql}. */
    Statement create(Connection shard, String sql) throws SQLException {
        return create(shard);
    }

    /** Returns another statement like this one. */
    RoutingStatement sibling() {
        return new RoutingStatement(connection, kind);
    }

    /** Executes one entry of a batch by itself, and returns its count. */
    long executeEntry(Call call) throws SQLException {
        return resolveAndRun(call, this::prepare, Statement::executeLargeUpdate);
    }

    /** {@code preparer} prepares SQL so that it gives what {@code execution} asks for. */
    final <T> T run(Call given, Preparer preparer, Execution<T> execution) throws SQLException {
        return connection.executeCall(getQueryTimeout(), () -> resolveAndRun(given, preparer, execution));
    }

    /** Like {@link #run}, inside a call that has begun. */
    final <T> T resolveAndRun(Call given, Preparer preparer, Execution<T> execution) throws SQLException {
        Plan plan = connection.plan(given.sql());
        singleShardPlan = null;
        if (plan.usesLargeObjects()) {
            Refusals.checkStatement(plan, connection.binding.settingsChanged);
            return new LargeObjectStatement(this, given).run(execution);
        }
        KeyResolver resolver = connection.resolver();
        Call call = resolver.resolve(given, plan);
        StandbyReads standbys = connection.standbyReads(this, plan);
        return standbys == null
                ? dispatch(plan, call, resolver, preparer, execution)
                : standbys.run(plan, call, execution, () -> dispatch(plan, call, resolver, preparer, execution));
    }

    private <T> T dispatch(Plan plan, Call call, KeyResolver resolver, Preparer requested, Execution<T> execution)
            throws SQLException {
        if (!(call.key() instanceof Key.Many)) {
            return route(plan, call, execution);
        }
        Preparer preparer = call.parameters() == null ? requested.withoutServerPreparation() : requested;
        if (!plan.splitsRows()) {
            return combine(
                    execution,
                    outcome -> new FanOut(outcome, plan, call)
                            .run(
                                    kind.type() == ResultSet.TYPE_FORWARD_ONLY,
                                    (program, gathers, writer) ->
                                            new Ending(outcome, gathers, preparer, writer).run(program)));
        }
        SplitInsert insert = new SplitInsert(plan, (Route.Rows) requireNonNull(plan.inserted()), call, resolver);
        Key only = insert.onlyKey();
        return only != null
                ? route(plan, call.under(only), execution)
                : combine(execution, outcome -> insert.run(outcome, preparer));
    }

    /** Runs work on several shards, and answers as if one statement had done it. */
    final <T> T combine(Execution<T> execution, Combination work) throws SQLException {
        Outcome outcome = new Outcome(this);
        Statement combined = outcome.asStatement();
        adopt(combined);
        try {
            work.run(outcome);
        } catch (SQLException | RuntimeException | Error e) {
            try {
                detach();
            } catch (SQLException closing) {
                e.addSuppressed(closing);
            }
            throw e;
        }
        return execution.run(combined, "");
    }

    final void addCall(String sql, @Nullable Parameters parameters) throws SQLException {
        requireOpen();
        if (batch == null) {
            batch = new Batch(this);
        }
        batch.add(new Call(sql, parameters, connection.keyInScope()));
    }

    private <T> T runBatch(T empty, Execution<T> execution) throws SQLException {
        requireOpen();
        Batch entries = batch;
        batch = null;
        return entries == null ? empty : connection.executeCall(getQueryTimeout(), () -> entries.run(execution));
    }

    private PreparedStatement prepare(Connection shard, String sql) throws SQLException {
        return shard.prepareStatement(sql, kind.type(), kind.concurrency(), kind.holdability());
    }

    /** Runs a call on one shard. */
    final <T> T route(Plan plan, Call call, Execution<T> execution) throws SQLException {
        return plan.reach().writesReference()
                ? connection.binding.runWithAutosave(() -> executeOnShard(plan, call, execution))
                : executeOnShard(plan, call, execution);
    }

    private <T> T executeOnShard(Plan asked, Call call, Execution<T> execution) throws SQLException {
        Binding binding = connection.binding;
        Plan plan = kind.concurrency() == ResultSet.CONCUR_UPDATABLE ? updatable(asked) : asked;
        Link link = binding.begin(plan, call.key(), false);
        Observation observation = link.activity.begin();
        T result;
        try {
            Statement statement = ready(link, call);
            singleShardPlan = plan;
            binding.references.begin(plan, link, this);
            binding.transaction.writes += plan.writes() ? 1 : 0;
            if (plan.appliesEverywhere()) {
                result = binding.applyEverywhere(plan, call, link, () -> execution.run(statement, call.sql()));
            } else if ((binding.autoCommit && link.inTransaction())
                    || plan.reach().writesReference()) {
                // The checked path commits before the rows are read, which would close a cursor. And the rows
                // that a reference write changes must all be known when it returns.
                int fetchSize = statement.getFetchSize();
                statement.setFetchSize(0);
                result = execution.run(statement, call.sql());
                statement.setFetchSize(fetchSize);
            } else {
                result = execution.run(statement, call.sql());
            }
        } catch (SQLException e) {
            link.activity.failed(e, observation);
            throw binding.failed(e);
        } catch (RuntimeException | Error e) {
            binding.endLoneStatementAfter(e);
            throw e;
        } finally {
            observation.stop();
        }
        binding.succeeded(plan.plainWrite() && result instanceof Number count && count.longValue() > 0);
        return result;
    }

    private Plan updatable(Plan plan) throws SQLException {
        if (connection.binding.autoCommit && plan.needsKey()) {
            throw new StatementRefusedException(
                    "An updatable result set on a sharded table needs a transaction, or its rows could move away under it.");
        }
        return plan.updatable();
    }

    /** Executes SQL that is given at the call, which a prepared statement refuses. */
    <T> T runText(String sql, Preparer preparer, Execution<T> execution) throws SQLException {
        return run(new Call(sql, null, connection.keyInScope()), preparer, execution);
    }

    @Override
    public void addBatch(String sql) throws SQLException {
        addCall(sql, null);
    }

    @Override
    public void clearBatch() {
        batch = null;
    }

    @Override
    public int[] executeBatch() throws SQLException {
        return runBatch(new int[0], (statement, sql) -> statement.executeBatch());
    }

    @Override
    public long[] executeLargeBatch() throws SQLException {
        return runBatch(new long[0], (statement, sql) -> statement.executeLargeBatch());
    }

    @Override
    public ResultSet executeQuery(String sql) throws SQLException {
        return wrap(runText(sql, this::prepare, Statement::executeQuery));
    }

    @Override
    public boolean execute(String sql) throws SQLException {
        return runText(sql, this::prepare, Statement::execute);
    }

    @Override
    public boolean execute(String sql, int autoGeneratedKeys) throws SQLException {
        return runText(
                sql,
                (shard, text) -> shard.prepareStatement(text, autoGeneratedKeys),
                (statement, text) -> statement.execute(text, autoGeneratedKeys));
    }

    @Override
    public boolean execute(String sql, int[] columnIndexes) throws SQLException {
        return runText(
                sql,
                (shard, text) -> shard.prepareStatement(text, columnIndexes),
                (statement, text) -> statement.execute(text, columnIndexes));
    }

    @Override
    public boolean execute(String sql, String[] columnNames) throws SQLException {
        return runText(
                sql,
                (shard, text) -> shard.prepareStatement(text, columnNames),
                (statement, text) -> statement.execute(text, columnNames));
    }

    @Override
    public int executeUpdate(String sql) throws SQLException {
        return runText(sql, this::prepare, Statement::executeUpdate);
    }

    @Override
    public int executeUpdate(String sql, int autoGeneratedKeys) throws SQLException {
        return runText(
                sql,
                (shard, text) -> shard.prepareStatement(text, autoGeneratedKeys),
                (statement, text) -> statement.executeUpdate(text, autoGeneratedKeys));
    }

    @Override
    public int executeUpdate(String sql, int[] columnIndexes) throws SQLException {
        return runText(
                sql,
                (shard, text) -> shard.prepareStatement(text, columnIndexes),
                (statement, text) -> statement.executeUpdate(text, columnIndexes));
    }

    @Override
    public int executeUpdate(String sql, String[] columnNames) throws SQLException {
        return runText(
                sql,
                (shard, text) -> shard.prepareStatement(text, columnNames),
                (statement, text) -> statement.executeUpdate(text, columnNames));
    }

    @Override
    public long executeLargeUpdate(String sql) throws SQLException {
        return runText(sql, this::prepare, Statement::executeLargeUpdate);
    }

    @Override
    public long executeLargeUpdate(String sql, int autoGeneratedKeys) throws SQLException {
        return runText(
                sql,
                (shard, text) -> shard.prepareStatement(text, autoGeneratedKeys),
                (statement, text) -> statement.executeLargeUpdate(text, autoGeneratedKeys));
    }

    @Override
    public long executeLargeUpdate(String sql, int[] columnIndexes) throws SQLException {
        return runText(
                sql,
                (shard, text) -> shard.prepareStatement(text, columnIndexes),
                (statement, text) -> statement.executeLargeUpdate(text, columnIndexes));
    }

    @Override
    public long executeLargeUpdate(String sql, String[] columnNames) throws SQLException {
        return runText(
                sql,
                (shard, text) -> shard.prepareStatement(text, columnNames),
                (statement, text) -> statement.executeLargeUpdate(text, columnNames));
    }
}
