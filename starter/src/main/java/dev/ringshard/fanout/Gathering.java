package dev.ringshard.fanout;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;

/** The gathers of one statement. A query or a table is gathered once, however often its rows are used. */
final class Gathering {
    private final QueryWriter queries;
    private final Describer describer;
    private final long limit;
    private final Map<Object, Gather> made = new HashMap<>();

    Gathering(QueryWriter queries, Describer describer, long limit) {
        this.queries = queries;
        this.describer = describer;
        this.limit = limit;
    }

    Gather of(Gather.From from, Template query) {
        return new Gather(from, query, describer, limit);
    }

    Gather of(Source table, Supplier<Template> scan) {
        return once(
                table,
                () -> of(
                        table.location == Tables.Location.SHARDS ? Gather.From.SHARDS : Gather.From.ONE_SERVER,
                        scan.get()));
    }

    /** The query refers to no other. */
    Gather of(Query query, Expr.Use use) {
        return once(query, () -> {
            Template rows = query.spreads() ? queries.part(query, Place.shards()) : queries.onOneServer(query, use);
            Template needed = switch (use) {
                case EXISTENCE -> Template.of("SELECT 1 WHERE EXISTS (", rows, ")");
                case MEMBERSHIP -> Template.of("SELECT DISTINCT * FROM (", rows, ") q");
                case ROWS -> rows;
            };
            return of(query.spreads() ? Gather.From.SHARDS : Gather.From.ONE_SERVER, needed);
        });
    }

    /** Making one gather may make others, which a map's own computeIfAbsent forbids. */
    private Gather once(Object subject, Supplier<Gather> make) {
        Gather gather = made.get(subject);
        if (gather == null) {
            gather = make.get();
            made.put(subject, gather);
        }
        return gather;
    }
}
