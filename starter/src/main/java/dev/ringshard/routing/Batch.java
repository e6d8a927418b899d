package dev.ringshard.routing;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import java.sql.BatchUpdateException;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** The entries of a JDBC batch. It runs in one transaction, and gives its counts and generated keys in the entries' order. */
final class Batch {
    private final RoutingStatement statement;
    private final RoutingConnection connection;

    /** An entry keeps the key that was in scope when it was added. Any other is found when the batch runs. */
    private final List<Call> calls = new ArrayList<>();

    Batch(RoutingStatement statement) {
        this.statement = statement;
        this.connection = statement.connection;
    }

    void add(Call call) {
        calls.add(call);
    }

    <T> T run(RoutingStatement.Execution<T> execution) throws SQLException {
        try {
            connection.binding.requireNotAborted();
        } catch (SQLException e) {
            throw failure(e);
        }
        KeyResolver resolver = connection.resolver();
        List<Plan> plans = new ArrayList<>(calls.size());
        List<Call> resolved = new ArrayList<>(calls.size());
        Plan all = connection.plan(calls.getFirst().sql());
        Plan plan = all;
        Key key = Key.NONE;
        boolean oneKey = true;
        boolean alike = true;
        for (int i = 0; i < calls.size(); i++) {
            if (i > 0 && !calls.get(i).sql().equals(calls.get(i - 1).sql())) {
                plan = connection.plan(calls.get(i).sql());
                alike &= plan.needsKey() == all.needsKey() && plan.belongsOnHome() == all.belongsOnHome();
                all = all.plus(plan);
            }
            if (plan.appliesEverywhere()) {
                throw new StatementRefusedException(
                        "Settings and savepoints cannot be batched. Execute each by itself.");
            }
            Call call = resolver.resolve(calls.get(i), plan);
            plans.add(plan);
            resolved.add(call);
            alike &= !(call.key() instanceof Key.Many) && !plan.usesLargeObjects();
            if (!plan.belongsOnHome() && !(call.key() instanceof Key.None)) {
                oneKey &= !(key instanceof Key.Token && call.key() instanceof Key.Token) || key.equals(call.key());
                key = key instanceof Key.Token ? key : call.key();
            }
        }

        boolean together = alike && resolver.lookupsHoldThrough(calls, all);
        if (together && (oneKey || !all.needsKey())) {
            return statement.route(
                    all, resolved.getFirst().under(key), (shard, sql) -> execution.run(filled(shard, resolved), sql));
        }
        return statement.combine(execution, outcome -> {
            try {
                connection.binding.atomically(() -> together ? split(outcome, plans, resolved) : oneByOne(outcome));
            } catch (StatementRefusedException e) {
                throw e;
            } catch (SQLException e) {
                throw failure(e);
            }
        });
    }

    private Statement filled(Statement shard, List<Call> entries) throws SQLException {
        shard.clearBatch();
        for (Call call : entries) {
            statement.addToBatch(shard, call);
        }
        return shard;
    }

    private boolean split(Outcome outcome, List<Plan> plans, List<Call> resolved) throws SQLException {
        Split split = new Split(outcome);
        for (int i = 0; i < resolved.size(); i++) {
            split.add(plans.get(i), resolved.get(i).key(), false);
        }
        List<Statement> statements = outcome.crew.inTurn(
                split.shares(),
                share -> filled(
                        split.keep(
                                statement.create(
                                        share.link().connection,
                                        resolved.getFirst().sql()),
                                share),
                        share.entries().stream().map(resolved::get).toList()));
        List<long[]> results =
                split.run(statements, !plans.stream().allMatch(Plan::onlyAdds), Statement::executeLargeBatch);
        long[] counts = new long[resolved.size()];
        for (int place = 0; place < results.size(); place++) {
            List<Integer> entries = split.shares().get(place).entries();
            for (int i = 0; i < entries.size(); i++) {
                counts[entries.get(i)] = results.get(place)[i];
            }
        }
        // An entry gives as many generated keys as it wrote rows. The driver gives no count for an INSERT that it
        // merged with others.
        outcome.gave(
                counts,
                statements,
                feeds -> RowOrder.inTurns(
                        feeds,
                        IntStream.range(0, counts.length)
                                .flatMap(entry -> IntStream.generate(() -> split.shareOf(entry))
                                        .limit(counts[entry] < 0 ? 1 : counts[entry]))));
        return true;
    }

    private boolean oneByOne(Outcome outcome) throws SQLException {
        List<RoutingStatement> statements = new ArrayList<>();
        long[] counts = new long[calls.size()];
        for (Call call : calls) {
            RoutingStatement single = outcome.keep(statement.sibling(), null);
            statement.applyOptions(single);
            counts[statements.size()] = outcome.crew.execute(single, each -> each.executeEntry(call));
            statements.add(single);
        }
        outcome.gave(counts, statements, RowOrder::oneAfterAnother);
        return true;
    }

    /** The transaction cannot commit, so no entry has taken effect. */
    private BatchUpdateException failure(SQLException cause) {
        long[] counts = new long[calls.size()];
        Arrays.fill(counts, Statement.EXECUTE_FAILED);
        SQLException reason = cause instanceof BatchUpdateException && cause.getNextException() != null
                ? cause.getNextException()
                : cause;
        BatchUpdateException failure = new BatchUpdateException(
                reason.getMessage(), reason.getSQLState(), reason.getErrorCode(), counts, reason);
        failure.setNextException(reason);
        return failure;
    }
}
