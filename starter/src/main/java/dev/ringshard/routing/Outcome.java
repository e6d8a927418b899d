package dev.ringshard.routing;

import dev.ringshard.jdbc.SqlFunction;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.PSQLState;

/** What a call that ran on several shards gave, and the shards' statements that hold its rows. */
final class Outcome {
    interface Keys {
        ResultSet read() throws SQLException;
    }

    private record Kept(Statement statement, @Nullable Link link) {}

    final StatementState owner;
    final Crew crew;
    private final List<Kept> kept = new ArrayList<>();
    private @Nullable ResultSet rows;
    private long count = -1;
    private long[] counts = new long[0];
    private @Nullable Keys keys;

    Outcome(StatementState owner) {
        this.owner = owner;
        this.crew = new Crew(
                owner.connection.getDeadline(),
                owner.connection.router.activity().trace());
    }

    /** Keeps a statement open, and its link borrowed, for as long as this. */
    <S extends Statement> S keep(S statement, @Nullable Link link) {
        kept.add(new Kept(statement, link));
        if (link != null) {
            link.openStatements++;
            crew.assign(statement, link);
        }
        return statement;
    }

    void gave(ResultSet result) {
        rows = result;
    }

    /** Takes the results of statements that have run. {@code order} says how their rows follow each other. */
    void gave(List<? extends Statement> statements, Function<List<Feed>, RowOrder> order) throws SQLException {
        if (statements.getFirst().getResultSet() != null) {
            rows = combine(statements, Statement::getResultSet, order);
            return;
        }
        count = 0;
        for (Statement statement : statements) {
            count += statement.getLargeUpdateCount();
        }
        keys = () -> combine(statements, Statement::getGeneratedKeys, order);
    }

    /** Takes the results of a batch. */
    void gave(long[] entries, List<? extends Statement> statements, Function<List<Feed>, RowOrder> order) {
        counts = entries;
        keys = () -> combine(statements, Statement::getGeneratedKeys, order);
    }

    private ResultSet combine(
            List<? extends Statement> statements,
            SqlFunction<Statement, ResultSet> result,
            Function<List<Feed>, RowOrder> order)
            throws SQLException {
        List<Feed> feeds =
                crew.inTurn(List.<Statement>copyOf(statements), statement -> new Feed(result.apply(statement)));
        return new CombinedResultSet(owner, feeds, order.apply(feeds), null, 0, Long.MAX_VALUE);
    }

    /** Closes all that it keeps, after which it can take another try's results. */
    void clear() throws SQLException {
        List<Kept> closing = List.copyOf(kept);
        ResultSet open = rows;
        kept.clear();
        rows = null;
        closing.stream().map(Kept::link).filter(Objects::nonNull).forEach(link -> {
            link.openStatements--;
            link.endLoan();
        });
        if (open instanceof CombinedResultSet combined) {
            combined.discard();
        }
        for (Kept each : closing) {
            each.statement().close();
        }
    }

    /** Returns this as one shard's statement would be after the call: executing it only gives the results. */
    PreparedStatement asStatement() {
        return DriverViews.proxy(PreparedStatement.class, (method, arguments) -> switch (method.getName()) {
            case "execute" -> rows != null;
            case "executeQuery" -> {
                if (rows == null) {
                    throw new PSQLException("No results were returned by the query.", PSQLState.NO_DATA);
                }
                yield rows;
            }
            case "executeUpdate" -> narrow(updated());
            case "executeLargeUpdate" -> updated();
            case "executeBatch" ->
                Arrays.stream(counts).mapToInt(Outcome::narrow).toArray();
            case "executeLargeBatch" -> counts;
            case "getResultSet" -> rows;
            case "getMetaData" -> rows == null ? null : rows.getMetaData();
            case "getUpdateCount" -> narrow(count);
            case "getLargeUpdateCount" -> count;
            case "getGeneratedKeys" ->
                keys != null ? keys.read() : anyStatement().getGeneratedKeys();
            case "getMoreResults" -> {
                if (rows != null
                        && (arguments == null || !Objects.equals(arguments[0], Statement.KEEP_CURRENT_RESULT))) {
                    rows.close();
                }
                rows = null;
                count = -1;
                yield false;
            }
            case "getWarnings" -> warnings();
            case "getFetchSize" -> 0;
            case "clearWarnings" ->
                crew.inTurn(kept, each -> DriverViews.invoke(each.statement(), method, arguments) == null);
            case "cancel" -> {
                crew.cancel();
                yield null;
            }
            case "close" -> {
                clear();
                owner.connection.binding.releaseSurplusLinks();
                yield null;
            }
            default -> DriverViews.invoke(anyStatement(), method, arguments);
        });
    }

    private Statement anyStatement() throws SQLException {
        if (kept.isEmpty()) {
            throw new SQLException("The statement has no result, since it failed.", "55000");
        }
        return kept.getFirst().statement();
    }

    private long updated() throws SQLException {
        if (rows != null) {
            throw new PSQLException("A result was returned when none was expected.", PSQLState.TOO_MANY_RESULTS);
        }
        return count;
    }

    private @Nullable SQLWarning warnings() throws SQLException {
        SQLWarning first = null;
        for (Kept each : kept) {
            for (SQLWarning warning = each.statement().getWarnings();
                    warning != null;
                    warning = warning.getNextWarning()) {
                SQLWarning copy = new SQLWarning(warning.getMessage(), warning.getSQLState());
                if (first == null) {
                    first = copy;
                } else {
                    first.setNextWarning(copy);
                }
            }
        }
        return first;
    }

    private static int narrow(long count) {
        return count > Integer.MAX_VALUE ? Statement.SUCCESS_NO_INFO : (int) count;
    }
}
