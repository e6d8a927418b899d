package dev.ringshard.fanout;

import dev.ringshard.jdbc.Sql;
import dev.ringshard.sql.Unprovable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A query whose rows are fetched before the SQL that uses them runs, and are passed to that as arrays. Each server
 * answers {@link #sql} with one row: the number of rows, the bytes that they count against the limit, the size of their
 * arrays in UTF-8, and the text of an array for each column. The arrays are NULL if their size exceeds the allowance.
 */
public final class Gather {
    /** It is in the message of the error by which a server stops at the limit. */
    public static final String OVER_LIMIT = "ringshard_gather_limit";

    /** What a row counts for beside its text, in bytes. */
    private static final int ROW_OVERHEAD = 16;

    /** Where it runs. */
    public enum From {
        SHARDS,
        /** On the shards, which then give up the row locks that it took. */
        SHARDS_ON_TRIAL,
        ONE_SERVER
    }

    private final From from;
    private final Template sql;
    private final List<String> names;
    private final List<Describer.Type> types;

    Gather(From from, Template query, Describer describer, long limit) {
        this.from = from;
        this.names = describer.columnsOf(query).labels();
        this.types = names.isEmpty() ? List.of() : describer.typesOf(query, names.size());
        if (types.isEmpty() || types.stream().anyMatch(Describer.Type::pseudo)) {
            throw new Unprovable("would have to pass values of no named type between shards");
        }

        String arrays = joinColumns(", ", i -> ArrayCodec.encodeColumn("c" + i, types.get(i)) + " AS a" + i);
        // Nothing but an error stops a scan on a running total. The cast raises it.
        Template aggregation = Template.of(
                "SELECT count(*) AS row_count, max(bytes) FILTER (WHERE fits) AS bytes, ",
                arrays,
                " FROM (SELECT *, CASE WHEN bytes <= ",
                limit,
                " THEN true ELSE CAST('" + OVER_LIMIT
                        + " ' || bytes AS boolean) END AS fits FROM (SELECT *, sum(octet_length(CAST(q AS text)) + ",
                ROW_OVERHEAD,
                ") OVER (ROWS UNBOUNDED PRECEDING) AS bytes FROM (",
                query,
                ") q(",
                Aliases.columnList(width()),
                ")) q) q");
        // OFFSET 0 keeps the planner from repeating the subquery's expressions for each column.
        this.sql = Template.of(
                "SELECT row_count, bytes, size, ",
                joinColumns(", ", i -> "CASE WHEN size <= allowance THEN a" + i + " END"),
                " FROM (SELECT *, ",
                joinColumns(" + ", i -> "CAST(octet_length(convert_to(a" + i + ", 'UTF8')) AS bigint)"),
                " AS size, CAST(",
                new Template.Allowance(),
                " AS bigint) AS allowance FROM (",
                aggregation,
                " OFFSET 0) q OFFSET 0) q");
    }

    private String joinColumns(String separator, IntFunction<String> expression) {
        return IntStream.range(0, width()).mapToObj(expression).collect(Collectors.joining(separator));
    }

    public From from() {
        return from;
    }

    public Template sql() {
        return sql;
    }

    public int width() {
        return types.size();
    }

    String typeOf(int column) {
        return types.get(column).name();
    }

    /** Returns a query that gives the gathered rows, under the names that they had. */
    Template rows() {
        return rows(names);
    }

    Template rows(List<String> as) {
        List<Template> columns = new ArrayList<>();
        for (int i = 0; i < width(); i++) {
            Describer.Type type = types.get(i);
            columns.add(Template.of(
                    ArrayCodec.decodeColumn(new Template.Gathered(this, i), type),
                    type.collation() == null ? "" : " COLLATE " + type.collation(),
                    " AS ",
                    Sql.name(as.get(i))));
        }
        // A COLLATE that a set operation could see would overrule the other side's, so it goes one level down.
        return Template.of("SELECT * FROM (SELECT ", Template.join(", ", columns), ") ringshard_gathered");
    }
}
