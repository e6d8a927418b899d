package dev.ringshard.routing;

import static java.util.Objects.requireNonNull;

import dev.ringshard.fanout.Gather;
import dev.ringshard.fanout.Template;
import dev.ringshard.jdbc.Sql;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.PGStatement;
import org.postgresql.jdbc.PreferQueryMode;

/** What one try of a fan-out knows so far, and fills the holes of its SQL with. */
final class Holes implements AutoCloseable {
    /** PostgreSQL's plan for any parameters takes an array to have ten elements, which is ruinous for a large join. */
    private static final int FEW_ROWS = 200;

    private static final Pattern NUMBER = Pattern.compile("-?\\d+");
    private static final String AD_HOC = " /* planned for its rows */";

    /** A longer array is streamed as bytes, which needs no heap, but makes the server parse it for each scan. */
    private static final int MAX_TEXT_BYTES = 256 * 1024;

    /** How many copies of a value are made while it is quoted, inserted into SQL and encoded. */
    private static final int INLINE_COPY_COUNT = 6;

    /** {@code arrays} has an array for each column. */
    record Answer(long rows, List<GatheredArray> arrays) {}

    final Parameters parameters;

    /** The rows that have been fetched. */
    final Map<Gather, Answer> answers = new HashMap<>();

    final GatherMemory memory;

    /** The statements whose parameters refer to gathered rows. */
    private final Queue<PreparedStatement> boundStatements = new ConcurrentLinkedQueue<>();

    private final Coverage coverage;
    private final Function<String, @Nullable String> transactionClock;
    private @Nullable List<@Nullable String> clock;

    /** {@code transactionClock} is as {@link Transaction#clock}. */
    Holes(
            Coverage coverage,
            Parameters parameters,
            GatherMemory memory,
            Function<String, @Nullable String> transactionClock) {
        this.memory = memory;
        this.coverage = coverage;
        this.parameters = parameters;
        this.transactionClock = transactionClock;
    }

    /** Prepares SQL whose rows have been fetched. {@code part} is null for SQL that runs on one server. */
    PreparedStatement prepare(
            Template template, Link link, Coverage.@Nullable Part part, Preparer preparer, long allowance)
            throws SQLException {
        boolean large = false;
        Set<Template.Hole> streamed = new HashSet<>();
        for (Template.Hole hole : template.holes()) {
            if (hole instanceof Template.Gathered gathered) {
                large |= answerOf(gathered.gather()).rows() > FEW_ROWS;
                GatheredArray array = getArray(gathered);
                if (link.connection.unwrap(PGConnection.class).getPreferQueryMode() == PreferQueryMode.SIMPLE) {
                    array.reserveText(memory, INLINE_COPY_COUNT);
                } else if (array.getLength() <= MAX_TEXT_BYTES) {
                    array.reserveText(memory, 1);
                } else {
                    streamed.add(hole);
                }
            }
        }
        reserveRankings(template);
        String sql = streamed.isEmpty()
                ? template.sql(coverage.isFiltered(), this::timeOf)
                : template.write(
                        coverage.isFiltered(),
                        hole -> hole instanceof Template.Clock time
                                ? timeOf(time)
                                : streamed.contains(hole) ? "pg_catalog.convert_from(?, 'UTF8')" : "?");
        PreparedStatement statement = preparer.prepare(link.connection, large ? sql + AD_HOC : sql);
        try {
            if (large) {
                statement.unwrap(PGStatement.class).setPrepareThreshold(0);
            }
            parameters.bind(
                    template,
                    coverage.isFiltered(),
                    statement,
                    hole -> streamed.contains(hole)
                            ? getArray((Template.Gathered) hole)
                            : valueOf(hole, part, allowance));
            if (!answers.isEmpty()) {
                boundStatements.add(statement);
            }
            return statement;
        } catch (SQLException | RuntimeException e) {
            statement.close();
            throw e;
        }
    }

    /** Returns SQL with its values in it, for where there can be no parameters. */
    String inline(Template template, Coverage.@Nullable Part part) throws SQLException {
        for (Template.Hole hole : template.holes()) {
            if (hole instanceof Template.Gathered gathered) {
                getArray(gathered).reserveText(memory, INLINE_COPY_COUNT);
            }
        }
        reserveRankings(template);
        return template.inline(hole -> hole instanceof Template.Clock time
                ? timeOf(time)
                : Sql.literal(requireNonNull(valueOf(hole, part, 0))));
    }

    /** Returns the first column of a gather that gives whole numbers. */
    IntStream numbersIn(Gather gather) {
        return NUMBER.matcher(answerOf(gather).arrays().getFirst().getText())
                .results()
                .mapToInt(number -> Integer.parseInt(number.group()));
    }

    /** Reserves the heap that {@link #numbersIn} needs. */
    void reserveNumbers(Gather gather) throws SQLException {
        answerOf(gather).arrays().getFirst().reserveText(memory, 0);
    }

    private void reserveRankings(Template template) throws SQLException {
        for (Template.Hole hole : template.holes()) {
            if (hole instanceof Template.Quota quota && answers.containsKey(quota.ranking())) {
                reserveNumbers(quota.ranking());
            }
        }
    }

    /** Discards the gathered rows and releases their heap. The results of statements that have run stay open. */
    @Override
    public void close() throws SQLException {
        try (memory) {
            answers.clear();
            for (PreparedStatement statement : boundStatements) {
                if (!statement.isClosed()) {
                    statement.clearParameters();
                }
            }
            boundStatements.clear();
        }
    }

    /** Asks one shard for the time, unless that has been done. */
    void readClock() throws SQLException {
        if (clock != null) {
            return;
        }
        try (PreparedStatement statement = coverage.parts()
                        .getFirst()
                        .link()
                        .connection
                        .prepareStatement(
                                "SELECT CAST(pg_catalog.now() AS text), CAST(pg_catalog.statement_timestamp() AS text)");
                ResultSet row = statement.executeQuery()) {
            row.next();
            clock = Arrays.asList(transactionClock.apply(row.getString(1)), row.getString(2));
        }
    }

    private String timeOf(Template.Clock time) {
        String value = requireNonNull(clock).get(time.ofStatement() ? 1 : 0);
        return value == null ? "pg_catalog.now()" : "CAST(" + Sql.literal(value) + " AS timestamptz)";
    }

    private @Nullable String valueOf(Template.Hole hole, Coverage.@Nullable Part part, long allowance) {
        if (hole instanceof Template.Gathered gathered) {
            return getArray(gathered).getText();
        }
        if (hole instanceof Template.Allowance) {
            return String.valueOf(allowance);
        }
        int number = requireNonNull(part).number();
        if (hole instanceof Template.Quota quota) {
            return coverage.parts().size() == 1
                    ? null
                    : String.valueOf(numbersIn(quota.ranking())
                            .filter(each -> each == number)
                            .count());
        }
        return hole instanceof Template.ShardNumber
                ? String.valueOf(number)
                : part.ranges().bounds();
    }

    private GatheredArray getArray(Template.Gathered gathered) {
        return answerOf(gathered.gather()).arrays().get(gathered.column());
    }

    private Answer answerOf(Gather gather) {
        return requireNonNull(answers.get(gather));
    }
}
