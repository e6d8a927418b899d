package dev.ringshard.routing;

import dev.ringshard.clause.Phrase;
import dev.ringshard.fanout.FanOutPlanner;
import dev.ringshard.fanout.Program;
import dev.ringshard.fanout.Tables;
import dev.ringshard.fanout.Template;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import dev.ringshard.router.Router;
import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Unprovable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.function.Consumer;

/** One call of a statement that is about many keys: its plan, and its tries until every shard has held its part throughout. */
final class FanOut {
    /** A try is repeated only after a hand-over during it, or a break in the lease. */
    private static final int TRIES = 1000;

    /** Runs a program's ending. {@code writer} must hear of each link on which it writes. */
    interface Last {
        void run(Program program, Gathers gathers, Consumer<Link> writer) throws SQLException;
    }

    private final Router router;
    private final Binding binding;
    private final Outcome outcome;
    private final Plan plan;
    private final Key.Many keys;
    private final String sql;
    private final Parameters parameters;

    private final long gatherLimit;

    FanOut(Outcome outcome, Plan plan, Call call) {
        RoutingConnection connection = outcome.owner.connection;
        this.router = connection.router;
        this.binding = connection.binding;
        this.gatherLimit = connection.gatherLimit;
        this.outcome = outcome;
        this.plan = plan;
        this.keys = (Key.Many) call.key();
        this.sql = call.parameters() == null ? Lexer.withoutParameters(call.sql()) : call.sql();
        this.parameters = call.parameters() == null ? new Parameters() : call.parameters();
    }

    /** With {@code streams}, the result is read forward only. */
    void run(boolean streams, Last last) throws SQLException {
        binding.admitFanOut();
        keys.named().forEach(router.traffic()::count);
        Program program = program(streams);
        boolean gated = plan.writes() || program.locks();
        boolean repeatable = binding.autoCommit || !gated;
        for (int tries = 1; ; tries++) {
            try {
                if (gated) {
                    binding.atomically(() -> attempt(program, true, last));
                } else {
                    attempt(program, false, last);
                }
                return;
            } catch (Overtaken e) {
                outcome.clear();
                if (!repeatable || tries == TRIES) {
                    throw Refusals.movedDuringFanOut();
                }
            }
        }
    }

    private boolean attempt(Program program, boolean gated, Last last) throws SQLException {
        Consumer<Link> writer =
                plan.writes() ? binding.admitWrites(keys, program.ending() instanceof Program.Finish) : link -> {};
        try (Coverage coverage = Coverage.open(router, binding, keys, program.needsHome(), gated);
                Holes holes = new Holes(
                        coverage,
                        parameters,
                        new GatherMemory(outcome.crew),
                        now -> binding.transaction.clock(now, plan.writes()))) {
            if (program.usesViews() && binding.settingsChanged) {
                requireConfiguredNames(coverage.oneServer());
            }
            if (program.locks()) {
                coverage.links().forEach(link -> binding.transaction.largeObjectCommit.recordTies(link, true));
            }
            Gathers gathers = new Gathers(coverage, holes, outcome.crew, gatherLimit, program.locks());
            last.run(gathers.runFor(program), gathers, writer);
            if (!coverage.held()) {
                throw new Overtaken();
            }
            return true;
        }
    }

    private Program program(boolean streams) throws SQLException {
        if (outcome.owner.kind.concurrency() == ResultSet.CONCUR_UPDATABLE) {
            throw Refusals.acrossShards(plan, "has an updatable result set");
        }
        FanOutPlanner.Options options = new FanOutPlanner.Options(gatherLimit, streams, keys.listed());
        List<Object> signature = parameters.signature();
        signature.add(options);
        try {
            Program program = binding.holdsSession()
                    ? plan(router.plans().tables(), options)
                    : router.plans().program(sql, signature, tables -> plan(tables, options));
            if (!keys.coversWholeShards()
                    && program.ending().sql().holes().stream()
                            .anyMatch(hole -> hole instanceof Template.Owned owned && owned.always())) {
                throw new Unprovable(
                        "inserts rows under other keys than those of the rows that it reads, which may not be this shard's");
            }
            return program;
        } catch (Unprovable e) {
            throw Refusals.acrossShards(plan, String.valueOf(e.getMessage()));
        } catch (ShardException e) {
            throw e.toSqlException();
        }
    }

    private Program plan(Tables tables, FanOutPlanner.Options options) throws SQLException {
        Phrase statement = FanOutPlanner.read(sql);
        // Temporary tables are on home, and only on a link that the connection already has.
        boolean onHome =
                plan.reach().unsharded() != null || binding.shardsInUse().contains(Connector.HOME);
        Link link = binding.aside(
                onHome
                        ? Connector.HOME
                        : keys.ownersOn(router.view().cluster().ring())
                                .iterator()
                                .next());
        Prober prober = new Prober(link, parameters, outcome.crew);
        return new FanOutPlanner(tables, prober, options).plan(statement, prober.columnsOfOriginal(sql));
    }

    private void requireConfiguredNames(Link link) throws SQLException {
        try (Statement statement = link.connection.createStatement();
                ResultSet row = statement.executeQuery(
                        "SELECT FROM pg_catalog.pg_settings WHERE name = 'search_path' AND setting = reset_val AND current_user = session_user")) {
            if (!row.next()) {
                throw Refusals.acrossShards(
                        plan, "uses a view, and this connection has changed its role or its search path");
            }
        }
    }

    /** What the shards answered cannot be trusted. */
    private static final class Overtaken extends SQLException {
        private static final long serialVersionUID = 1;
    }
}
