package dev.ringshard.sql;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a text of SQL names and does. Any text can be read, in time linear in its length.
 *
 * @param relations each name in a table's place, as often as it stands there; in a definition, every name
 * @param written those of them that it changes the rows of; none if it also changes the schema
 * @param functions the names that are called
 * @param locks it locks tables, or the rows that it reads
 * @param dynamic it runs SQL that is put together at run time
 * @param setting the longest-lived kind of setting that it changes, if any
 * @param keepsSession it leaves a temporary table, a subscription or the like on its connection
 * @param coordinates it takes or frees an advisory lock, or sends or awaits notifications
 * @param plainWrite it is one INSERT, UPDATE, DELETE or MERGE
 */
public record Mentions(
        Command command,
        List<Name> relations,
        List<Name> written,
        Set<String> functions,
        boolean writes,
        boolean locks,
        boolean dynamic,
        @Nullable Command setting,
        boolean keepsSession,
        boolean coordinates,
        Ties ties,
        List<SequenceAccess> sequences,
        boolean plainWrite) {

    private static final Set<String> WRITING = Set.of("insert", "update", "delete", "merge");
    private static final Set<String> LASTING = Set.of("create", "listen", "prepare", "load");

    /** Reads what an application sends: any number of statements. */
    public static Mentions in(List<Word> words) {
        RelationFinder finder = new RelationFinder();
        List<Command> commands = new ArrayList<>();
        boolean keepsSession = false;
        boolean changesSchema = false;
        for (List<Word> statement : Word.statements(words)) {
            Command command = Command.of(statement);
            commands.add(command);
            Word first = statement.getFirst();
            keepsSession |= command == Command.DATA
                    && (first.isAnyOf(LASTING) || (first.is("declare") && Word.indexOf(statement, "hold") > 0));
            if (command == Command.DEFINITION || first.is("lock")) {
                int before = finder.relations.size();
                finder.takeEveryName(statement);
                finder.locks |= first.is("lock");
                if (first.is("alter") && Word.at(statement, 1).is("sequence")) {
                    finder.sequences.addAll(SequenceAccess.findAll(statement));
                }
                if (first.is("truncate")) {
                    finder.written.addAll(finder.relations.subList(before, finder.relations.size()));
                } else {
                    changesSchema |= command == Command.DEFINITION;
                }
            } else if (first.is("do")) {
                statement.stream()
                        .filter(word -> word.kind() == Word.Kind.STRING)
                        .forEach(body -> finder.readCode(Lexer.split(body.text())));
            } else if (command == Command.DATA) {
                finder.read(statement);
            } else if (command == Command.SESSION_SETTING || command == Command.LOCAL_SETTING) {
                finder.sets(command);
            }
        }
        if (changesSchema) {
            finder.written.clear();
        }
        // A savepoint among other statements would be set on one shard, and missed on the others.
        Command command = commands.contains(Command.SAVEPOINT) && commands.contains(Command.DATA)
                ? Command.TRANSACTION
                : commands.stream().max(Comparator.naturalOrder()).orElse(Command.DATA);
        return of(
                finder,
                command,
                keepsSession,
                commands.size() == 1 && words.getFirst().isAnyOf(WRITING));
    }

    /**
     * Returns a statement's text without its literals, apart from those that may name something: a sequence, or the
     * tables of a DO block. Statements of one form mention the same things.
     */
    public static String formOf(String sql, List<Word> words) {
        StringBuilder form = new StringBuilder(sql.length());
        boolean code = false;
        int copied = 0;
        for (int i = 0; i < words.size(); i++) {
            Word word = words.get(i);
            code |= word.is("do") && Word.at(words, i - 1).is(";");
            boolean names = word.kind() == Word.Kind.STRING
                    && (code
                            || Word.at(words, i - 2).is(SequenceAccess.SERIAL_FUNCTION)
                            || RelationFinder.TAKES_SEQUENCE.contains(
                                    Word.at(words, i - 2).text()));
            if (word.isValue() && word.kind() != Word.Kind.PARAMETER && !names) {
                form.append(sql, copied, word.start()).append(word.kind() == Word.Kind.STRING ? " '' " : " 0 ");
                copied = word.end();
            }
        }
        return form.append(sql, copied, sql.length()).toString();
    }

    /** Reads the body of a function in SQL or PL/pgSQL. */
    public static Mentions inBody(String body) {
        RelationFinder finder = new RelationFinder();
        finder.readCode(Lexer.split(body));
        return of(finder, Command.DATA, false, false);
    }

    static Mentions of(RelationFinder finder, Command command, boolean keepsSession, boolean plainWrite) {
        return new Mentions(
                command,
                finder.relations,
                finder.written,
                finder.functions,
                finder.writes || command == Command.DEFINITION,
                finder.locks,
                finder.dynamic,
                finder.setting,
                keepsSession,
                finder.coordinates,
                finder.ties.withLocks(finder.locks || finder.coordinates),
                finder.sequences,
                plainWrite);
    }
}
