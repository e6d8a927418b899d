package dev.ringshard.routing;

import dev.ringshard.fanout.Gather;
import dev.ringshard.fanout.Program;
import dev.ringshard.fanout.Template;
import dev.ringshard.jdbc.SqlFunction;
import dev.ringshard.routing.Holes.Answer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Fetches the rows that one try of a fan-out needs, within its limit. */
final class Gathers {

    private static final class TooMuch extends SQLException {
        private static final long serialVersionUID = 1;
    }

    /** A server that runs a gather, with its latest response. {@code part} is null if it is the only server. */
    private static final class Source {
        final Link link;
        final Coverage.@Nullable Part part;
        long allowance;
        long rowCount;
        long countedBytes;
        long arrayBytes;

        /** Each column's array literal. It is empty if there are no rows, or if they exceed the allowance. */
        final List<byte[]> literals = new ArrayList<>();

        Source(Link link, Coverage.@Nullable Part part) {
            this.link = link;
            this.part = part;
        }

        boolean exceedsAllowance() {
            return arrayBytes > allowance;
        }
    }

    final Coverage coverage;
    final Holes holes;
    private final Crew crew;
    private final long limit;
    private final boolean locks;
    private long bytes;

    Gathers(Coverage coverage, Holes holes, Crew crew, long limit, boolean locks) {
        this.coverage = coverage;
        this.holes = holes;
        this.crew = crew;
        this.limit = limit;
        this.locks = locks;
    }

    /** Fetches what a program's ending needs. Returns that program, or its fallback if it needs too much. */
    Program runFor(Program program) throws SQLException {
        Program fallback = locks ? null : program.fallback();
        try {
            if (fallback == null) {
                fetchFor(program.ending().sql());
            } else {
                Savepoints.surviving(
                        coverage.links(), () -> fetchFor(program.ending().sql()));
            }
            return program;
        } catch (TooMuch e) {
            if (fallback == null) {
                throw Refusals.gathersTooMuch(limit);
            }
            holes.close();
            bytes = 0;
            return runFor(fallback);
        }
    }

    /** Returns the number of each token's part, for a query that gives tokens. */
    int[] partsOf(Gather tokens) throws SQLException {
        try {
            fetchFor(Template.of(new Template.Gathered(tokens, 0)));
        } catch (TooMuch e) {
            throw Refusals.gathersTooMuch(limit);
        }
        holes.reserveNumbers(tokens);
        return holes.numbersIn(tokens)
                .flatMap(token -> coverage.parts().stream()
                        .filter(part -> part.ranges().contains(token))
                        .mapToInt(Coverage.Part::number))
                .toArray();
    }

    private boolean fetchFor(Template template) throws SQLException {
        for (Template.Hole hole : template.holes()) {
            Gather gather = hole instanceof Template.Gathered gathered
                    ? gathered.gather()
                    : hole instanceof Template.Quota quota && coverage.parts().size() > 1 ? quota.ranking() : null;
            if (gather != null && !holes.answers.containsKey(gather)) {
                fetchFor(gather.sql());
                holes.answers.put(
                        gather,
                        switch (gather.from()) {
                            case SHARDS -> fromShards(gather);
                            case SHARDS_ON_TRIAL -> Savepoints.undoing(coverage.links(), () -> fromShards(gather));
                            case ONE_SERVER -> fetch(gather, List.of(new Source(coverage.oneServer(), null)));
                        });
            } else if (hole instanceof Template.Clock) {
                holes.readClock();
            }
        }
        return true;
    }

    private Answer fromShards(Gather gather) throws SQLException {
        return fetch(
                gather,
                coverage.parts().stream()
                        .map(part -> new Source(part.link(), part))
                        .toList());
    }

    /**
     * No server sends more than the heap that is reserved for it. Each first gets an equal allowance. One whose rows
     * exceed that reports only their size, and runs the query again when that size has been reserved.
     */
    private Answer fetch(Gather gather, List<Source> sources) throws SQLException {
        long reservedBytes = holes.memory.reserveAllowance(limit);
        for (Source source : sources) {
            source.allowance = reservedBytes / sources.size();
        }
        SqlFunction<Source, Boolean> query = source -> runQuery(gather, source);
        for (List<Source> pending = sources; !pending.isEmpty(); ) {
            List<Boolean> _ = locks ? crew.inTurn(pending, query) : crew.atOnce(pending, query);
            if (bytes + sum(sources, source -> source.countedBytes) > limit) {
                throw new TooMuch();
            }
            pending = sources.stream().filter(Source::exceedsAllowance).toList();
            long receivedBytes = sum(sources, source -> source.exceedsAllowance() ? 0 : source.arrayBytes);
            holes.memory.release(reservedBytes - receivedBytes);
            // The margin is for rows that are written before the query runs again.
            pending.forEach(source -> source.allowance = source.arrayBytes + source.arrayBytes / 16);
            long pendingBytes = sum(pending, source -> source.allowance);
            holes.memory.reserve(pendingBytes);
            reservedBytes = receivedBytes + pendingBytes;
        }
        bytes += sum(sources, source -> source.countedBytes);
        return new Answer(
                sum(sources, source -> source.rowCount),
                IntStream.range(0, gather.width())
                        .mapToObj(column -> new GatheredArray(sources.stream()
                                .filter(source -> source.rowCount > 0)
                                .map(source -> source.literals.get(column))
                                .toList()))
                        .toList());
    }

    private boolean runQuery(Gather gather, Source source) throws SQLException {
        try (PreparedStatement statement =
                holes.prepare(gather.sql(), source.link, source.part, Connection::prepareStatement, source.allowance)) {
            ResultSet row = crew.execute(statement, source.link, PreparedStatement::executeQuery);
            row.next();
            source.rowCount = row.getLong(1);
            source.countedBytes = row.getLong(2);
            source.arrayBytes = row.getLong(3);
            for (int i = 0; i < gather.width() && source.rowCount > 0 && !source.exceedsAllowance(); i++) {
                source.literals.add(row.getBytes(4 + i)); // The driver returns its own buffer, not a copy.
            }
            return true;
        } catch (SQLException e) {
            throw String.valueOf(e.getMessage()).contains(Gather.OVER_LIMIT) && "22P02".equals(e.getSQLState())
                    ? new TooMuch()
                    : e;
        }
    }

    private static long sum(List<Source> sources, ToLongFunction<Source> value) {
        return sources.stream().mapToLong(value).sum();
    }
}
