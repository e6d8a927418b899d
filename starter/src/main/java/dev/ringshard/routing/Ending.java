package dev.ringshard.routing;

import dev.ringshard.fanout.Program;
import dev.ringshard.fanout.Template;
import dev.ringshard.jdbc.SqlFunction;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs the last SQL of a fan-out, whose results are the application's. */
final class Ending {
    /** How many rows of each shard a scan holds at a time, unless the statement has a fetch size. */
    private static final int FETCH_SIZE = 1000;

    private final Outcome outcome;
    private final Binding binding;
    private final Gathers gathers;
    private final Preparer preparer;
    private final Consumer<Link> writer;

    Ending(Outcome outcome, Gathers gathers, Preparer preparer, Consumer<Link> writer) {
        this.outcome = outcome;
        this.binding = outcome.owner.connection.binding;
        this.gathers = gathers;
        this.preparer = preparer;
        this.writer = writer;
    }

    void run(Program program) throws SQLException {
        switch (program.ending()) {
            case Program.Merge merge -> merge(merge, program);
            case Program.Fold fold -> {
                if (fold.givenUp().get() || !fold(fold, program)) {
                    fold.givenUp().set(true);
                    run(gathers.runFor(fold.otherwise()));
                }
            }
            case Program.Write write -> {
                List<PreparedStatement> statements = onEachShard(write.sql());
                for (PreparedStatement statement : statements) {
                    statement.setFetchSize(0);
                }
                execute(statements, write.locksRows());
                int[] turns =
                        write.tokens() != null && returnRows(statements) ? gathers.partsOf(write.tokens()) : new int[0];
                outcome.gave(statements, feeds -> RowOrder.inTurns(feeds, IntStream.of(turns)));
            }
            case Program.Finish(Template sql) -> {
                PreparedStatement statement = prepare(sql, gathers.coverage.oneServer(), null);
                if (outcome.crew.execute(statement, PreparedStatement::execute)) {
                    outcome.gave(new RoutedResultSet(outcome.owner, statement.getResultSet(), program.columns()));
                } else {
                    outcome.gave(List.of(statement), RowOrder::oneAfterAnother);
                }
            }
        }
    }

    private static boolean returnRows(List<PreparedStatement> statements) throws SQLException {
        for (PreparedStatement statement : statements) {
            if (statement.getResultSet() != null || statement.getGeneratedKeys().isBeforeFirst()) {
                return true;
            }
        }
        return false;
    }

    private void merge(Program.Merge merge, Program program) throws SQLException {
        long offset = offset(merge.slice());
        long limit = limit(merge.slice());
        long maxRows = outcome.owner.getLargeMaxRows();
        long wanted = Math.min(offset, Integer.MAX_VALUE) + Math.min(limit, Integer.MAX_VALUE);

        List<Coverage.Part> parts = gathers.coverage.parts();
        List<PreparedStatement> statements = onEachShard(merge.sql());
        int fetchSize =
                statements.getFirst().getFetchSize() > 0 ? statements.getFirst().getFetchSize() : FETCH_SIZE;
        // A cursor would lock its rows only as they are fetched.
        boolean streams = wanted > fetchSize && !program.locks();
        List<Feed> feeds = new ArrayList<>();
        for (Coverage.Part part : parts) {
            PreparedStatement statement = statements.get(part.number());
            statement.setMaxRows(maxRows > 0 && wanted < Integer.MAX_VALUE ? (int) wanted : 0);
            statement.setFetchSize(streams ? fetchSize : 0);
            if (streams && binding.autoCommit && binding.canOpenCursor(part.link())) {
                part.link().lend();
            }
        }
        if (program.locks()) {
            execute(statements, true);
        } else {
            Crowd.read(outcome.crew, statements, program.latestNanos());
        }
        for (Coverage.Part part : parts) {
            ResultSet rows = statements.get(part.number()).getResultSet();
            feeds.add(streams ? new CursorFeed(rows, part.link(), outcome.crew, fetchSize) : new Feed(rows));
        }
        RowOrder order =
                merge.order().isEmpty() ? RowOrder.oneAfterAnother(feeds) : new SortedMerge(feeds, merge.order());
        // The driver describes a column by its table, which gathered rows have lost.
        boolean asWritten = merge.hiddenColumns() == 0
                && merge.sql().holes().stream().noneMatch(Template.Gathered.class::isInstance);
        outcome.gave(new CombinedResultSet(
                outcome.owner, feeds, order, asWritten ? null : program.columns(), offset, limit));
    }

    /** Returns false, having given nothing, if the groups cannot be added up exactly. */
    private boolean fold(Program.Fold fold, Program program) throws SQLException {
        long offset = offset(fold.slice());
        long limit = limit(fold.slice());
        List<PreparedStatement> statements = onEachShard(fold.sql());
        for (PreparedStatement statement : statements) {
            statement.setFetchSize(0);
            statement.setMaxRows(0);
            statement.setMaxFieldSize(0);
        }
        Crowd.read(outcome.crew, statements, program.latestNanos());
        Groups groups = new Groups(fold);
        if (!groups.addAll(statements)) {
            outcome.clear();
            return false;
        }
        outcome.owner.applyOptions(statements.getFirst());
        outcome.gave(groups.result(outcome.owner, statements.getFirst(), program.columns(), offset, limit));
        return true;
    }

    private long offset(Program.Slice slice) throws SQLException {
        return count(slice.offset(), 0, "OFFSET", "2201X");
    }

    private long limit(Program.Slice slice) throws SQLException {
        long limit = count(slice.limit(), Long.MAX_VALUE, "LIMIT", "2201W");
        long maxRows = outcome.owner.getLargeMaxRows();
        return maxRows > 0 ? Math.min(limit, maxRows) : limit;
    }

    private long count(Program.@Nullable Count count, long none, String clause, String state) throws SQLException {
        if (count == null || count.parameter() == 0) {
            return count == null ? none : count.literal();
        }
        long value = gathers.holes.parameters.valueAt(count.parameter()) instanceof Number number
                ? number.longValue()
                : none;
        if (value < 0) {
            throw new SQLException(clause + " must not be negative", state);
        }
        return value;
    }

    private List<PreparedStatement> onEachShard(Template sql) throws SQLException {
        return outcome.crew.inTurn(gathers.coverage.parts(), part -> prepare(sql, part.link(), part));
    }

    private PreparedStatement prepare(Template sql, Link link, Coverage.@Nullable Part part) throws SQLException {
        PreparedStatement statement = outcome.keep(gathers.holes.prepare(sql, link, part, preparer, 0), link);
        outcome.owner.applyOptions(statement);
        writer.accept(link);
        if (binding.endsWithStatement()) {
            statement.setFetchSize(0);
        }
        return statement;
    }

    private void execute(List<PreparedStatement> statements, boolean locksRows) throws SQLException {
        SqlFunction<PreparedStatement, Boolean> execution =
                statement -> outcome.crew.execute(statement, PreparedStatement::execute);
        if (locksRows) {
            outcome.crew.inTurn(statements, execution);
        } else {
            outcome.crew.atOnce(statements, execution);
        }
    }
}
