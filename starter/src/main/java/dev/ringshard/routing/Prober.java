package dev.ringshard.routing;

import dev.ringshard.fanout.Aliases;
import dev.ringshard.fanout.Columns;
import dev.ringshard.fanout.Describer;
import dev.ringshard.fanout.Template;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.SqlFunction;
import dev.ringshard.sql.Unprovable;
import java.lang.reflect.Type;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers the planner's questions on one shard, with the connection's own settings, and leaves its transaction as it was. */
final class Prober implements Describer {
    /** A mistake in a statement's syntax, names or types, or something that PostgreSQL does not support. */
    private static final Pattern REJECTED = Pattern.compile("42(?!501)...|0A000|22P02|54...");

    /** Names have their schemas, because connections with other search paths share the plan. */
    private static final String TYPES = """
            SELECT CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN pg_catalog.format_type(t.oid, -1)
                        ELSE pg_catalog.format('%s.%I', t.typnamespace::regnamespace, t.typname) END,
                   t.typtype = 'p', t.typcategory <> 'A' AND t.typdelim = ',' AND t.typarray <> 0,
                   CASE WHEN t.typcollation <> 0 AND (p.collation_name <> '"default"' OR t.typname = 'name') THEN (
                       SELECT pg_catalog.format('%s.%I', collnamespace::regnamespace, collname) FROM pg_catalog.pg_collation
                       WHERE oid = pg_catalog.to_regcollation(p.collation_name)) END
            FROM (SELECT) one LEFT JOIN (SELECT * FROM (""";

    private static final Logger log = LoggerFactory.getLogger(Prober.class);

    /** Describing a text prepares it on the server, after which the driver would run that text with binary transfer. */
    private static final String PROBE_PREFIX = "/* probe */ ";

    private final Link link;
    private final Parameters parameters;
    private final Crew crew;

    Prober(Link link, Parameters parameters, Crew crew) {
        this.link = link;
        this.parameters = parameters;
        this.crew = crew;
    }

    /** A mistake in the application's own statement is PostgreSQL's to report. */
    Columns columnsOfOriginal(String sql) throws SQLException {
        return Savepoints.undoing(List.of(link), () -> {
            try (PreparedStatement statement = link.connection.prepareStatement(PROBE_PREFIX + sql)) {
                parameters.bind(statement);
                return StatementDescriptions.describeColumns(statement);
            }
        });
    }

    @Override
    public Columns columnsOf(Template sql) {
        return ask(sql, StatementDescriptions::describeColumns);
    }

    @Override
    public List<Type> typesOf(Template query, int width) {
        // With a NULL beside it, coalesce gives a domain's base type.
        Template probe = Template.of(
                TYPES,
                query,
                ") q LIMIT 0) q(",
                Aliases.columnList(width),
                ") ON true, LATERAL (VALUES ",
                IntStream.range(0, width)
                        .mapToObj(
                                "(%1$d, pg_catalog.pg_typeof(coalesce(c%1$d, NULL)), pg_catalog.pg_collation_for(CAST(c%1$d AS text)))"
                                        ::formatted)
                        .collect(Collectors.joining(", ")),
                ") p(place, type, collation_name) JOIN pg_catalog.pg_type t ON t.oid = p.type ORDER BY place");
        return ask(probe, statement -> {
            List<Type> types = new ArrayList<>();
            for (ResultSet row = crew.execute(statement, PreparedStatement::executeQuery); row.next(); ) {
                types.add(new Type(row.getString(1), row.getBoolean(2), row.getBoolean(3), row.getString(4)));
            }
            return types;
        });
    }

    @Override
    public boolean isCount(int parameter) {
        if (!parameters.has(parameter)) {
            return false; // Binding it reports that.
        }
        Object value = parameters.valueAt(parameter);
        return value == null || value instanceof Long || value instanceof Integer || value instanceof Short;
    }

    private <T> T ask(Template template, SqlFunction<PreparedStatement, T> question) {
        String sql = template.sql(true, clock -> "pg_catalog.now()");
        try {
            return Savepoints.undoing(List.of(link), () -> {
                try (PreparedStatement statement = link.connection.prepareStatement(PROBE_PREFIX + sql)) {
                    parameters.bind(
                            template,
                            true,
                            statement,
                            hole -> hole instanceof Template.Gathered || hole instanceof Template.Owned ? "{}" : "0");
                    return question.apply(statement);
                }
            });
        } catch (SQLException e) {
            if (e.getSQLState() == null || !REJECTED.matcher(e.getSQLState()).matches()) {
                throw new ShardException(link.shard, e);
            }
            log.trace("PostgreSQL rejects a part of a plan: {}", sql, e);
            throw new Unprovable(
                    "cannot be divided into parts that PostgreSQL accepts (SQLSTATE " + e.getSQLState() + ")"
                            + ("42804".equals(e.getSQLState())
                                    ? ", unless its literals and parameters are cast to their columns' types"
                                    : ""));
        }
    }
}
