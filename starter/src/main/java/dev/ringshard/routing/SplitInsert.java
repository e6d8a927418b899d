package dev.ringshard.routing;

import static java.util.Objects.requireNonNull;

import dev.ringshard.key.Route;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import dev.ringshard.sql.Lexer;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Divides the rows of one INSERT among their keys' shards, and gives back what they return in the rows' order. */
final class SplitInsert {
    private final Plan plan;
    private final Route.Rows rows;
    private final @Nullable Parameters parameters;
    private final List<@Nullable Object> values;
    private final List<Key> keys = new ArrayList<>();

    SplitInsert(Plan plan, Route.Rows rows, Call call, KeyResolver resolver) throws SQLException {
        this.plan = plan;
        this.rows = rows;
        this.parameters = call.parameters();
        this.values = new ArrayList<>(Collections.nCopies(rows.rows().size(), null));
        Map<String, List<Integer>> drawn = new LinkedHashMap<>();
        for (int i = 0; i < values.size(); i++) {
            Route.Row row = rows.rows().get(i);
            if (row.key() != null) {
                values.set(i, call.valueOf(row.key()));
            } else {
                drawn.computeIfAbsent(requireNonNull(row.generator()), generator -> new ArrayList<>())
                        .add(i);
            }
        }
        for (Map.Entry<String, List<Integer>> each : drawn.entrySet()) {
            Iterator<Object> fresh =
                    resolver.draw(each.getKey(), each.getValue().size()).iterator();
            each.getValue().forEach(place -> values.set(place, fresh.next()));
        }
        for (Object value : values) {
            keys.add(resolver.keyOf(value, plan));
        }
    }

    /** Returns the key under which the statement can run as it is written, if there is one. */
    @Nullable
    Key onlyKey() {
        return !rows.generates() && keys.stream().allMatch(keys.getFirst()::equals) ? keys.getFirst() : null;
    }

    void run(Outcome outcome, Preparer preparer) throws SQLException {
        outcome.owner.connection.binding.atomically(() -> {
            Split split = new Split(outcome);
            boolean inSequence = rows.skips() && returnsRows(outcome, preparer);
            for (Key key : keys) {
                // A statement that skips rows does not say which, so only consecutive rows may share one.
                split.add(plan, key, inSequence);
            }
            List<PreparedStatement> statements =
                    outcome.crew.inTurn(split.shares(), share -> prepare(split, share, preparer));
            split.run(statements, rows.conflicts(), PreparedStatement::execute);
            outcome.gave(
                    statements,
                    feeds -> RowOrder.inTurns(
                            feeds, IntStream.range(0, keys.size()).map(split::shareOf)));
            return true;
        });
    }

    /** The driver adds a RETURNING for generated keys, and only its statement shows that. */
    private boolean returnsRows(Outcome outcome, Preparer preparer) throws SQLException {
        try (PreparedStatement tail = preparer.prepare(
                outcome.owner.connection.binding.begin(plan, keys.getFirst(), false).connection,
                text(rows.head()) + text(rows.tail()))) {
            return tail.toString().toLowerCase(Locale.ROOT).contains("returning");
        }
    }

    private PreparedStatement prepare(Split split, Split.Share share, Preparer preparer) throws SQLException {
        StringJoiner sql = new StringJoiner(", ", text(rows.head()), text(rows.tail()));
        for (int entry : share.entries()) {
            Route.Row row = rows.rows().get(entry);
            sql.add(text(row.before()) + (row.key() == null ? "?" : "") + text(row.after()));
        }
        PreparedStatement statement = split.keep(preparer.prepare(share.link().connection, sql.toString()), share);
        int index = 1;
        for (int entry : share.entries()) {
            Route.Row row = rows.rows().get(entry);
            index = bind(row.before(), statement, index);
            if (row.key() == null) {
                statement.setObject(index++, String.valueOf(values.get(entry)), Types.OTHER);
            }
            index = bind(row.after(), statement, index);
        }
        bind(rows.tail(), statement, index);
        return statement;
    }

    private String text(Route.Piece piece) {
        return parameters == null ? Lexer.withoutParameters(piece.sql()) : piece.sql();
    }

    private int bind(Route.Piece piece, PreparedStatement statement, int first) throws SQLException {
        int index = first;
        for (int i = 0; parameters != null && i < piece.parameters(); i++) {
            parameters.bindOne(piece.firstParameter() + i, statement, index++);
        }
        return index;
    }
}
