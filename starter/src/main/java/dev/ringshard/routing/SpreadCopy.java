package dev.ringshard.routing;

import static java.util.Objects.requireNonNull;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.clause.Phrase;
import dev.ringshard.fanout.Program;
import dev.ringshard.fanout.Tables;
import dev.ringshard.fanout.Template;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ownership.Holding;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import dev.ringshard.sql.Name;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/**
 * COPY TO STDOUT across shards: each shard's rows in turn, or one server's if it has to finish the query. Rows flow before
 * any check could run, so it holds the gates, and always filters.
 */
final class SpreadCopy implements CopyOut {
    private static final Set<String> OFF = Set.of("false", "off", "0");

    private record Source(Link link, String sql) {}

    private final Outcome outcome;
    private final Binding binding;
    private final Phrase options;
    private final Deque<Source> waiting = new ArrayDeque<>();
    private @Nullable Link link;
    private @Nullable CopyOut current;
    private long rows;

    private SpreadCopy(Outcome outcome, Phrase options) {
        this.outcome = outcome;
        this.binding = outcome.owner.connection.binding;
        this.options = options;
    }

    static CopyOut start(RoutingConnection connection, String sql, Key keys) throws SQLException {
        Phrase copy = Phrase.of(sql);
        int to = copy.find("to");
        if (!copy.word(0).is("copy") || !copy.word(to + 1).is("stdout")) {
            throw Refusals.acrossShards(connection.plan(sql), "is not a COPY TO STDOUT");
        }
        String query = queryOf(copy.sub(1, to), connection.router.plans().tables());
        Plan plan = connection.plan(query);
        if (plan.writes()) {
            throw Refusals.acrossShards(plan, "writes inside a COPY");
        }
        SpreadCopy spread =
                new SpreadCopy(new Outcome(new RoutingStatement(connection, ResultKind.DEFAULT)), copy.from(to + 2));
        try {
            // Binary rows come between a header and a trailer, and rows in order need merging.
            boolean concatenates = !spread.isOn("binary")
                    && Stream.of("order", "limit", "offset", "fetch").noneMatch(Phrase.of(query)::has);
            new FanOut(spread.outcome, plan, new Call(query, null, keys)).run(concatenates, spread::prepare);
            spread.startNext();
            return spread;
        } catch (SQLException | RuntimeException e) {
            spread.outcome.clear();
            throw e;
        }
    }

    private static String queryOf(Phrase subject, Tables tables) {
        if (subject.isBracket()) {
            return subject.inside(0).sql();
        }
        int last = subject.endOfName(0);
        String columns = subject.word(last + 1).is("(")
                ? subject.inside(last + 1).sql()
                : tables
                        .columnsOf(new Name(
                                last > 0 ? subject.word(last - 2).text() : null,
                                subject.word(last).text()))
                        .stream()
                        .filter(column -> !column.generated())
                        .map(column -> Sql.name(column.name()))
                        .collect(Collectors.joining(", "));
        return "SELECT " + columns + " FROM " + subject.sub(0, last + 1).sql();
    }

    private void prepare(Program program, Gathers gathers, Consumer<Link> unused) throws SQLException {
        waiting.clear();
        Template query = program.ending().sql();
        if (program.locks()) {
            throw new StatementRefusedException("A COPY across shards cannot lock rows. Use a SELECT.");
        }
        for (Coverage.Part part :
                program.ending() instanceof Program.Merge ? gathers.coverage.parts() : List.<Coverage.Part>of()) {
            if (binding.autoCommit && !part.link().lend()) {
                throw new StatementRefusedException(
                        "A COPY across shards needs a transaction on a connection that has session state.");
            }
            Statement statement = outcome.keep(part.link().connection.createStatement(), part.link());
            statement.execute(Holding.ENTER_GATE);
            waiting.add(new Source(part.link(), gathers.holes.inline(query, part)));
        }
        if (waiting.isEmpty()) {
            Link server = gathers.coverage.oneServer();
            outcome.keep(server.connection.createStatement(), server);
            waiting.add(new Source(server, gathers.holes.inline(query, null)));
        }
    }

    private void startNext() throws SQLException {
        Source next = waiting.removeFirst();
        boolean repeatsHeader = current != null && isOn("header");
        link = next.link();
        link.activity.operations().increment();
        // A plan doubles its question marks for a prepared statement, and the driver sends a COPY as it is.
        String query = link.connection.nativeSQL(next.sql());
        current = link.connection
                .unwrap(PGConnection.class)
                .getCopyAPI()
                .copyOut("COPY (" + query + ") TO STDOUT " + options.sql());
        link.copying = true;
        if (repeatsHeader) {
            current.readFromCopy();
        }
    }

    private boolean isOn(String name) {
        return IntStream.range(0, options.size())
                .anyMatch(i -> options.word(i).text().equals(name)
                        && !OFF.contains(options.word(i + 1).text().toLowerCase(Locale.ROOT)));
    }

    @Override
    public byte @Nullable [] readFromCopy() throws SQLException {
        return readFromCopy(true);
    }

    @Override
    public byte @Nullable [] readFromCopy(boolean block) throws SQLException {
        try {
            while (isActive()) {
                byte[] row = shard().readFromCopy(block);
                if (row != null || isActive()) {
                    return row;
                }
                requireNonNull(link).copying = false;
                rows += shard().getHandledRowCount();
                if (waiting.isEmpty()) {
                    outcome.clear();
                } else {
                    startNext();
                }
            }
            return null;
        } catch (SQLException e) {
            requireNonNull(link).activity.failed(e);
            link.copying = isActive();
            outcome.clear();
            throw e;
        }
    }

    @Override
    public void cancelCopy() throws SQLException {
        shard().cancelCopy();
        requireNonNull(link).abort(); // Rows that were on their way would meet the next statement.
        outcome.clear();
    }

    @Override
    public boolean isActive() {
        return shard().isActive();
    }

    @Override
    public long getHandledRowCount() {
        return rows;
    }

    @Override
    public int getFieldCount() {
        return shard().getFieldCount();
    }

    @Override
    public int getFormat() {
        return shard().getFormat();
    }

    @Override
    public int getFieldFormat(int field) {
        return shard().getFieldFormat(field);
    }

    private CopyOut shard() {
        return requireNonNull(current);
    }
}
