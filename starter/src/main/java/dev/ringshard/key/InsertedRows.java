package dev.ringshard.key;

import dev.ringshard.clause.InsertClauses;
import dev.ringshard.clause.Phrase;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.Unprovable;
import dev.ringshard.sql.Word;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds the key of each row of an INSERT with VALUES, or the place for one that the database would generate. */
final class InsertedRows {
    private static final Set<String> GENERATORS =
            Set.of("nextval", "gen_random_uuid", "uuidv4", "uuidv7", "uuid_generate_v4");

    private final Phrase statement;
    private final InsertClauses insert;
    private final Relations.Sharded table;
    private final Set<String> harmlessCasts;
    private final int position;
    private boolean generates;
    private boolean usesDefault;

    private InsertedRows(Phrase statement, Relations.Sharded table, KeyFamily family) {
        this.statement = statement;
        this.insert = InsertClauses.of(statement);
        this.table = table;
        this.harmlessCasts = Values.harmlessCasts(family);
        this.position = insert.columns().isEmpty()
                ? table.keyPosition()
                : insert.columns().indexOf(table.key());
    }

    /** Returns null unless the statement is an INSERT of several rows, or one that leaves its key to the database. */
    static @Nullable Route find(String sql, List<Word> words, Mentions mentions, Relations relations) {
        if (!mentions.plainWrite()
                || !words.getFirst().is("insert")
                || mentions.relations().isEmpty()
                || !(relations.find(mentions.relations().getFirst()) instanceof Relations.Sharded table)) {
            return null;
        }
        boolean alone = mentions.relations().stream()
                                .filter(name -> relations.find(name) != null)
                                .count()
                        == 1
                && mentions.functions().stream().noneMatch(relations::hidesShardedTables);
        try {
            InsertedRows rows = new InsertedRows(Phrase.of(sql, words), table, relations.family());
            Route route = rows.read();
            if (route != null && alone) {
                return route;
            }
            // Any other default, such as a setting that holds the tenant, can be right under a key.
            boolean drawn = table.keyDefault() != null
                    && Lexer.split(table.keyDefault()).stream().anyMatch(word -> word.isAnyOf(GENERATORS));
            return drawn && (rows.position < 0 || rows.generates)
                    ? new Route.Unknown(
                            "leaves the shard key of table " + table.name()
                                    + " to be generated, which works for an INSERT with VALUES, with no query and no ON CONFLICT")
                    : null;
        } catch (Unprovable e) {
            return null;
        }
    }

    private @Nullable Route read() {
        Phrase values = insert.rows();
        Route.Piece tail = piece(statement.from(statement.indexOf(values) + values.size()), " ", "");
        List<Route.Row> rows = new ArrayList<>();
        if (values.word(0).is("default")) {
            generates = usesDefault = true;
            rows.add(
                    table.keyDefault() == null
                            ? null
                            : new Route.Row(
                                    new Route.Piece("(", 0, 0), null, table.keyDefault(), new Route.Piece(")", 0, 0)));
        } else if (values.word(0).is("values")) {
            values.from(1).commas().forEach(row -> rows.add(row.isBracket() ? row(row) : null));
        }
        // A conflict could be with a row of any other key, on any shard.
        if (rows.isEmpty()
                || rows.contains(null)
                || (generates && (!insert.conflict().isEmpty() || insert.head().has("overriding")))) {
            return null;
        }
        Route.Piece head = head();
        Route.Row first = rows.getFirst();
        if (rows.size() == 1) {
            return first.generator() == null
                    ? null
                    : new Route.Generated(
                            first.generator(),
                            head.sql() + first.before().sql(),
                            first.after().sql() + tail.sql(),
                            first.before().parameters());
        }
        Phrase conflict = insert.conflict();
        boolean skips = table.maySkipRows()
                || conflict.has("nothing")
                || conflict.from(conflict.find("do")).has("where");
        return new Route.Rows(head, rows, tail, generates, !conflict.isEmpty(), skips);
    }

    private Route.Piece head() {
        Phrase head = insert.head();
        String key = Sql.name(table.key());
        String text = insert.rows().word(0).is("default")
                ? head.sql() + " (" + key + ")"
                : position < 0 ? head.sub(0, head.size() - 1).sql() + ", " + key + ")" : head.sql();
        return new Route.Piece(
                text + (usesDefault && table.identityAlways() ? " OVERRIDING SYSTEM VALUE" : "") + " VALUES ", 0, 0);
    }

    private Route.@Nullable Row row(Phrase row) {
        List<Phrase> cells = row.inside(0).commas();
        if (position >= cells.size()) {
            return null;
        }
        Phrase cell = position < 0 ? row.sub(row.size() - 1, row.size() - 1) : cells.get(position);
        boolean isDefault = position < 0 || (cell.size() == 1 && cell.word(0).is("default"));
        boolean isDrawn = cell.word(0).isAnyOf(GENERATORS)
                && cell.next(1) == cell.size()
                && IntStream.range(2, cell.size())
                        .noneMatch(i -> cell.word(i).is("(") || cell.word(i).kind() == Word.Kind.PARAMETER);
        if (!isDefault && !isDrawn) {
            Route.Term key = termOf(cell);
            return key == null ? null : new Route.Row(piece(row, "", ""), key, null, new Route.Piece("", 0, 0));
        }
        generates = true;
        usesDefault |= isDefault;
        String generator = isDefault ? table.keyDefault() : cell.sql();
        int start = row.indexOf(cell);
        return generator == null
                ? null
                : new Route.Row(
                        piece(row.sub(0, start), "", position < 0 ? ", " : " "),
                        null,
                        generator,
                        piece(row.from(start + cell.size()), " ", ""));
    }

    private Route.@Nullable Term termOf(Phrase written) {
        Phrase cell = written.bare();
        Phrase cast = cell.word(0).is("cast") && cell.next(1) == cell.size() ? cell.inside(1) : cell;
        int end = cast.find(0, i -> cast.word(i).is("::") || cast.word(i).is("as"));
        if (end < cast.size()) {
            return harmlessCasts.contains(cast.from(end + 1).sql().toLowerCase(Locale.ROOT))
                    ? termOf(cast.sub(0, end))
                    : null;
        }
        boolean negated = cell.word(0).is("-");
        Word value = cell.word(negated ? 1 : 0);
        return value.isValue() && cell.size() == (negated ? 2 : 1)
                ? new Slot(0, negated, false, null).in(List.of(value))
                : null;
    }

    private static Route.Piece piece(Phrase phrase, String before, String after) {
        List<Word> parameters = IntStream.range(0, phrase.size())
                .mapToObj(phrase::word)
                .filter(word -> word.kind() == Word.Kind.PARAMETER)
                .toList();
        return new Route.Piece(
                before + phrase.sql() + after,
                parameters.isEmpty()
                        ? 0
                        : Integer.parseInt(parameters.getFirst().text()),
                parameters.size());
    }
}
