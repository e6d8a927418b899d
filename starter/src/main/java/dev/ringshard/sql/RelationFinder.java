package dev.ringshard.sql;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the names that stand in a table's place, from the keywords around them. It needs no grammar, so it takes all
 * of PostgreSQL's syntax, and a column that shares a table's name does not mislead it.
 */
final class RelationFinder {

    private static final Set<String> ENDS_FROM = Set.of(
            "where",
            "group",
            "having",
            "window",
            "order",
            "limit",
            "offset",
            "fetch",
            "for",
            "union",
            "intersect",
            "except",
            "returning");
    private static final Set<String> STARTS_QUERY =
            Set.of("select", "perform", "values", "with", "table", "insert", "update", "delete", "merge");
    private static final Set<String> UNRESERVED = Set.of("recursive", "update");
    private static final Set<String> BEFORE_ROWS = Set.of(";", "(", "in");
    private static final Set<String> BEFORE_TABLE = Set.of("only", "lateral", "binary");
    private static final Set<String> BEFORE_STATEMENT =
            Set.of("begin", "then", "else", "loop", "in", "query", "for", "explain", "analyze");
    static final Set<String> TAKES_SEQUENCE = Set.of("nextval", "currval", "setval");
    private static final Set<String> LOCK_STRENGTHS = Set.of("update", "no", "share", "key");
    private static final int LONGEST_SETTING = 100;
    private static final Set<String> RUNS_TEXT = Set.of(
            "query_to_xml",
            "query_to_xml_and_xmlschema",
            "table_to_xml",
            "table_to_xml_and_xmlschema",
            "schema_to_xml",
            "schema_to_xml_and_xmlschema",
            "database_to_xml",
            "database_to_xml_and_xmlschema",
            "ts_stat",
            "crosstab",
            "connectby");

    final List<Name> relations = new ArrayList<>();

    /** Those of the relations that get new rows, and those whose rows drive the statement. See {@link DataFlow}. */
    final List<Name> filled = new ArrayList<>();

    final List<Name> sources = new ArrayList<>();

    /** Those that it changes in any way. */
    final List<Name> written = new ArrayList<>();

    final Set<String> functions = new LinkedHashSet<>();
    final List<SequenceAccess> sequences = new ArrayList<>();
    boolean writes;
    boolean locks;
    boolean dynamic;
    boolean coordinates;
    Ties ties = Ties.NONE;

    @Nullable
    Command setting;

    private enum Expect {
        NOTHING,
        /** A table, a common table expression or a function. */
        SOURCE,
        /** A real table, which a column list may follow. */
        TARGET
    }

    /** The state inside one pair of brackets. */
    private static final class Level {
        final List<String> commonTables = new ArrayList<>();
        Expect expect = Expect.NOTHING;
        String verb = "";
        boolean inFrom;
        boolean drives = true;
        boolean recursive;
        boolean definesCommonTable;

        @Nullable
        String declared;
    }

    private final Deque<Level> levels = new ArrayDeque<>();
    private final Map<String, Integer> commonTablesInScope = new HashMap<>();
    private List<Word> words = List.of();
    private Level level = new Level();
    private int at;

    void sets(Command kind) {
        setting = setting == Command.SESSION_SETTING ? setting : kind;
    }

    void takeEveryName(List<Word> statement) {
        words = statement;
        for (at = 0; at < words.size(); at++) {
            if (word(0).isName()) {
                relations.add(qualifiedName());
            }
        }
    }

    /** Reads procedural code. Where that builds SQL, its strings may name tables too. */
    void readCode(List<Word> code) {
        read(code);
        if (dynamic) {
            code.stream()
                    .filter(word -> word.kind() == Word.Kind.STRING)
                    .forEach(text -> read(Lexer.split(text.text())));
        }
    }

    void read(List<Word> text) {
        words = text;
        ties = ties.plus(Ties.in(text));
        sequences.addAll(SequenceAccess.findAll(text));
        startStatement();
        for (at = 0; at < words.size(); at++) {
            Word word = word(0);
            if (word.is(";")) {
                startStatement();
            } else if (word.is("(") || word.is("[")) {
                open();
            } else if (word.is(")") || word.is("]")) {
                close();
            } else if (word.is(",")) {
                level.expect = level.inFrom ? Expect.SOURCE : Expect.NOTHING;
            } else if (!word.isName()) {
                level.expect = Expect.NOTHING;
            } else if (word.kind() == Word.Kind.QUOTED || isLabel() || !keyword(word.text())) {
                name();
            }
        }
    }

    private void startStatement() {
        levels.clear();
        commonTablesInScope.clear();
        level = new Level();
    }

    private void open() {
        Level inner = new Level();
        inner.definesCommonTable = level.verb.equals("with") && (word(-1).is("as") || word(-1).is("materialized"));
        inner.drives = level.drives && (level.expect != Expect.NOTHING || inner.definesCommonTable || opensRows());
        if (level.expect != Expect.NOTHING && !word(1).isAnyOf(STARTS_QUERY)) {
            inner.inFrom = true; // A join in brackets.
            inner.expect = level.expect;
        }
        level.expect = Expect.NOTHING;
        levels.push(level);
        level = inner;
    }

    /** Returns whether this bracket holds a query's rows, and not an expression. */
    private boolean opensRows() {
        return level.verb.equals("insert")
                || word(-1).is("union")
                || word(-2).is("union")
                || (level.verb.isEmpty() && word(-1).isAnyOf(BEFORE_ROWS));
    }

    private void close() {
        Level inner = level;
        inner.commonTables.forEach(name -> commonTablesInScope.merge(name, -1, Integer::sum));
        level = levels.isEmpty() ? new Level() : levels.pop();
        if (inner.definesCommonTable) {
            bringDeclaredIntoScope();
        }
    }

    private void bringDeclaredIntoScope() {
        if (level.declared != null) {
            level.commonTables.add(level.declared);
            commonTablesInScope.merge(level.declared, 1, Integer::sum);
            level.declared = null;
        }
    }

    /** After a dot or AS even a reserved word is a name, and in a table's place any other keyword is one. */
    private boolean isLabel() {
        boolean afterAs = word(-1).is("as") && !word(-2).is(".") && !word(-2).is("as");
        return word(-1).is(".")
                || (afterAs && !word(0).isAnyOf(STARTS_QUERY))
                || (level.expect != Expect.NOTHING && word(0).isAnyOf(UNRESERVED));
    }

    /** Acts on the current word if it is a keyword that matters here. */
    private boolean keyword(String text) {
        boolean atStart = word(-1).is(";") || word(-1).isAnyOf(BEFORE_STATEMENT);
        switch (text) {
            case "select" -> begin("select", Expect.NOTHING);
            case "perform" -> {
                if (atStart) {
                    begin("select", Expect.NOTHING);
                }
                return atStart;
            }
            case "with" -> {
                if (!level.inFrom && (level.verb.isEmpty() || level.verb.equals("insert"))) {
                    level.verb = "with";
                }
            }
            case "recursive" -> level.recursive = word(-1).is("with");
            case "values" -> {
                if (!word(1).is("(") || level.inFrom) {
                    return false;
                }
                begin("values", Expect.NOTHING);
            }
            case "table" -> {
                if (!word(-1).is("truncate")) {
                    begin("select", Expect.SOURCE);
                }
            }
            case "into" -> {
                if (word(-1).is("insert") || word(-1).is("merge")) {
                    write(word(-1).text(), Expect.TARGET);
                }
            }
            case "update" -> {
                if (word(1).is("set")) {
                    level.inFrom = false;
                } else if (word(1).isName()
                        && (atStart ? !word(-1).is("for") : !level.inFrom && !level.verb.equals("select"))) {
                    write("update", Expect.TARGET);
                }
            }
            case "from" -> from();
            case "join" -> level.expect = Expect.SOURCE;
            case "using" -> {
                if (!level.inFrom && (level.verb.equals("delete") || level.verb.equals("merge"))) {
                    level.inFrom = true;
                    level.expect = Expect.SOURCE;
                }
            }
            case "listen", "unlisten", "notify" -> {
                coordinates |= atStart;
                return false;
            }
            case "set", "reset" -> {
                if (atStart) {
                    sets(word(1).is("local") ? Command.LOCAL_SETTING : Command.SESSION_SETTING);
                }
                return false;
            }
            case "copy", "truncate", "execute" -> {
                return atStart && rareStatement(text);
            }
            default -> {
                locks |= text.equals("for") && word(1).isAnyOf(LOCK_STRENGTHS);
                if (ENDS_FROM.contains(text)) {
                    level.inFrom = false;
                    level.expect = Expect.NOTHING;
                    return true;
                }
                return level.expect != Expect.NOTHING && BEFORE_TABLE.contains(text);
            }
        }
        return true;
    }

    private boolean rareStatement(String verb) {
        if (verb.equals("execute")) {
            dynamic = true;
        } else if (verb.equals("copy")) {
            begin(verb, Expect.TARGET);
        } else {
            write(verb, Expect.TARGET);
            level.inFrom = true;
        }
        return true;
    }

    private void from() {
        if (word(-1).is("delete") && (!level.verb.equals("select") || word(-2).is("loop"))) {
            write("delete", Expect.TARGET);
        } else if (level.verb.equals("copy")) {
            writes = true;
        } else if (!level.verb.isEmpty() && !(word(-1).is("distinct") && (word(-2).is("is") || word(-2).is("not")))) {
            // Without a verb, this FROM belongs to a function such as extract().
            level.inFrom = true;
            level.expect = Expect.SOURCE;
        }
    }

    private void begin(String verb, Expect expect) {
        level.verb = verb;
        level.inFrom = false;
        level.expect = expect;
    }

    private void write(String verb, Expect expect) {
        writes = true;
        begin(verb, expect);
    }

    private void name() {
        if (level.verb.equals("with") && (word(-1).is("with") || word(-1).is("recursive") || word(-1).is(","))) {
            level.declared = word(0).text();
            if (level.recursive) {
                bringDeclaredIntoScope();
            }
            return;
        }
        Expect expect = level.expect;
        level.expect = Expect.NOTHING;
        Name name = qualifiedName();
        if (expect == Expect.TARGET) {
            add(name, isFilled());
            if (!level.verb.equals("copy") || isFilled()) {
                written.add(name);
            }
        } else if (word(1).is("(")) {
            call(name.name());
        } else if (expect == Expect.SOURCE
                && !word(1).is("from") // ROWS FROM
                && (name.schema() != null || commonTablesInScope.getOrDefault(name.name(), 0) == 0)) {
            add(name, false);
            if (level.verb.equals("truncate")) {
                written.add(name);
            }
        }
    }

    private void add(Name relation, boolean getsRows) {
        relations.add(relation);
        if (getsRows) {
            filled.add(relation);
        } else if (level.drives) {
            sources.add(relation);
        }
    }

    private boolean isFilled() {
        return switch (level.verb) {
            case "insert" -> true;
            case "merge" -> Word.indexOf(words, "insert") >= 0;
            case "copy" -> Word.indexOf(words, "from") >= 0;
            default -> false;
        };
    }

    private void call(String function) {
        functions.add(function);
        dynamic |= RUNS_TEXT.contains(function);
        coordinates |= function.equals("pg_notify")
                || function.startsWith("pg_advisory_")
                || function.startsWith("pg_try_advisory_");
        if (function.equals("set_config")) {
            sets(lastArgumentIsTrue() ? Command.LOCAL_SETTING : Command.SESSION_SETTING);
        }
        if (TAKES_SEQUENCE.contains(function) && word(2).kind() == Word.Kind.STRING) {
            Name.parse(word(2).text()).ifPresent(relations::add);
        }
    }

    private boolean lastArgumentIsTrue() {
        int end = 2;
        for (int depth = 1; depth > 0 && end < LONGEST_SETTING; end++) {
            depth += word(end).is("(") ? 1 : word(end).is(")") ? -1 : 0;
        }
        return end < LONGEST_SETTING
                && word(end - 2).is("true")
                && word(end - 3).is(",");
    }

    /** Reads a dotted name and stops on its last part. */
    private Name qualifiedName() {
        String schema = null;
        while (word(1).is(".") && word(2).isName()) {
            schema = word(0).text();
            at += 2;
        }
        return new Name(schema, word(0).text());
    }

    private Word word(int offset) {
        return Word.at(words, at + offset);
    }
}
