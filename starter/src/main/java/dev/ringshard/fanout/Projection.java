package dev.ringshard.fanout;

import static java.util.Objects.requireNonNull;

import dev.ringshard.clause.Phrase;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.sql.Word;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The columns that each shard gives for a query: its outputs, and then what is only sorted or grouped by. */
final class Projection {
    final Place place;
    final List<Template> columns = new ArrayList<>();

    private final QueryWriter queries;
    private final Query query;
    private final List<List<Object>> meanings = new ArrayList<>();
    private final List<@Nullable Expr> expressions = new ArrayList<>();

    Projection(QueryWriter queries, Query query) {
        this.queries = queries;
        this.query = query;
        this.place = query instanceof Block block ? Place.shards().within(block.from, block.resident) : Place.shards();
        for (Query.Output output : query.outputs) {
            Attribute starred = output.attribute();
            if (output.expr() != null) {
                add(output.expr(), output.name());
            } else {
                columns.add(
                        starred == null
                                ? Template.EMPTY
                                : Template.of(requireNonNull(starred.sql), " AS ", Sql.name(output.name())));
                meanings.add(starred == null ? List.of() : List.of(starred));
                expressions.add(null);
            }
        }
    }

    /** Adds a column for the pick unless there is one. */
    int positionOf(Query.Pick pick) {
        if (pick.expr() == null) {
            return pick.position();
        }
        int position = meanings.indexOf(pick.expr().meaning());
        return position >= 0 ? position : add(pick.expr(), "ringshard_sort_" + columns.size());
    }

    /** Returns null for a column that comes from a star or a set operation. */
    @Nullable
    Expr expressionAt(int position) {
        return expressions.get(position);
    }

    /** Returns the query's OFFSET and LIMIT, or null unless the router can apply them. */
    Program.@Nullable Slice slice(Describer describer) {
        Program.Count limit = count(query.limit, describer);
        Program.Count offset = count(query.offset, describer);
        return query.clauses.withTies()
                        || (limit == null) != (query.limit == null)
                        || (offset == null) != (query.offset == null)
                ? null
                : new Program.Slice(offset, limit);
    }

    private int add(Expr expr, String name) {
        columns.add(Template.of(queries.expr(expr, place), " AS ", Sql.name(name)));
        meanings.add(expr.meaning());
        expressions.add(expr);
        return columns.size() - 1;
    }

    private static Program.@Nullable Count count(@Nullable Expr expr, Describer describer) {
        Phrase phrase = expr == null ? null : expr.phrase().bare();
        if (phrase == null || phrase.size() != 1) {
            return null;
        }
        Word word = phrase.word(0);
        if (word.kind() == Word.Kind.PARAMETER) {
            return describer.isCount(Integer.parseInt(word.text()))
                    ? new Program.Count(Integer.parseInt(word.text()), 0)
                    : null;
        }
        return word.kind() == Word.Kind.NUMBER && word.text().matches("\\d{1,18}")
                ? new Program.Count(0, Long.parseLong(word.text()))
                : null;
    }
}
