package dev.ringshard.sql;

import dev.ringshard.sql.DataFlow.Kind;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Extracts the SQL statements from a script or from PL/pgSQL. It accepts any text. */
final class DataFlowScanner {

    private static final Set<String> WRITES = Set.of("insert", "update", "delete", "merge");
    private static final Set<String> QUERIES = Set.of("select", "with", "table", "values", "(");
    private static final Set<String> VERBS = Set.of(
            "select",
            "perform",
            "with",
            "insert",
            "update",
            "delete",
            "merge",
            "truncate",
            "call",
            "create",
            "alter",
            "drop",
            "execute");
    private static final Set<String> BEFORE_EMBEDDED_QUERY = Set.of("in", "for", "is", "query");
    private static final Set<String> BLOCK_KEYWORDS = Set.of("declare", "begin", "loop", "then", "else");
    private static final Set<String> CONDITIONS = Set.of("if", "elsif", "elseif", "while", "when", "case", "exit");
    private static final Set<String> REPORTS = Set.of("raise", "assert");
    private static final Set<String> INTO_MODIFIERS =
            Set.of("strict", "temp", "temporary", "unlogged", "table", "local", "global");
    private static final Set<String> COLUMN_CONSTRAINTS =
            Set.of("not", "null", "constraint", "check", "references", "unique", "primary");
    private static final Pattern FORMAT_SPECIFIER = Pattern.compile("\\w*%[\\d$*-]*[IsL][\\w%]*");

    /** A statement or a control structure's header, and the keyword or semicolon after it. */
    private record Segment(List<Word> words, Word terminator) {}

    /** {@code overQuery} is null for other loops. {@code bodyIndex} is the index of the body's first segment. */
    private record OpenLoop(DataFlow.@Nullable Loop overQuery, int bodyIndex) {}

    private final String text;
    private final Deque<OpenLoop> openLoops = new ArrayDeque<>();
    private final List<DataFlow> flows = new ArrayList<>();

    /** For each enclosing loop and each cursor, the relations whose rows drive it. */
    private final Deque<List<Name>> loopSources = new ArrayDeque<>();

    DataFlowScanner(String text) {
        this.text = text;
    }

    List<DataFlow> scanScript() {
        for (List<Word> statement : splitStatements()) {
            List<Word> words = removeExplain(statement);
            if (words.getFirst().is("do")) {
                words.stream()
                        .filter(word -> word.kind() == Word.Kind.STRING)
                        .forEach(body -> flows.addAll(new DataFlowScanner(body.text()).scanBody()));
                continue;
            }
            int into = findInto(words);
            if (into < words.size() && words.getFirst().isAnyOf(QUERIES)) {
                int start = skipIntoModifiers(words, into);
                int end = findEndOfTargets(words, start);
                addStatement("INSERT INTO " + getText(words, start, end) + " " + removeRange(words, into, end));
            } else {
                addStatement(getText(words, 0, words.size()));
            }
        }
        return flows;
    }

    /** EXPLAIN ANALYZE runs the statement that it explains. */
    private static List<Word> removeExplain(List<Word> words) {
        int start =
                words.getFirst().is("explain") ? find(words, i -> words.get(i).isAnyOf(VERBS)) : 0;
        return start < words.size() ? words.subList(start, words.size()) : words;
    }

    /** The statements in a BEGIN ATOMIC body or in a rule's brackets are part of a definition, and do not run now. */
    private List<List<Word>> splitStatements() {
        List<List<Word>> statements = new ArrayList<>();
        boolean inDefinition = false;
        for (List<Word> words : Word.statements(Lexer.split(text))) {
            if (!inDefinition) {
                statements.add(words);
            }
            inDefinition = inDefinition
                    ? !words.getFirst().is("end")
                    : words.getFirst().is("create") && Word.indexOf(words, "atomic") > 0;
        }
        return statements;
    }

    List<DataFlow> scanBody() {
        List<Word> all = Lexer.split(text);
        boolean dynamic = Word.indexOf(all, "execute") >= 0;
        List<Segment> segments = splitSegments(all);
        for (int i = 0; i < segments.size(); i++) {
            Segment segment = segments.get(i);
            List<Word> words = segment.words();
            int firstFlow = flows.size();
            if (!words.isEmpty() && !Word.at(words, 0).isAnyOf(REPORTS)) {
                scanSegment(segments.subList(i, segments.size()));
                scanAccumulator(segments, i);
                if (dynamic) {
                    flows.addAll(scanTemplate(words));
                }
            }
            List<Name> sources = flows.subList(firstFlow, flows.size()).stream()
                    .filter(flow -> flow.kind() == Kind.ROWS)
                    .flatMap(flow -> flow.sources().stream())
                    .toList();
            if (!segment.terminator().is("loop")) {
                if (Word.indexOf(words, "cursor") >= 0 || Word.at(words, 0).is("open")) {
                    loopSources.addLast(sources);
                }
            } else if (Word.at(words, 0).is("end")) {
                loopSources.pollFirst();
                openLoops.pollFirst();
            } else {
                loopSources.addFirst(sources);
                openLoops.addFirst(
                        new OpenLoop(sources.isEmpty() ? null : parseLoop(words, flows.get(firstFlow)), i + 1));
            }
        }
        return flows;
    }

    private static DataFlow.@Nullable Loop parseLoop(List<Word> header, DataFlow query) {
        int start = Word.indexOf(header, "for");
        int end = Word.indexOf(header, "in");
        return start < 0 || end < start || query.kind() != Kind.ROWS
                ? null
                : new DataFlow.Loop(
                        header.subList(start + 1, end).stream()
                                .filter(Word::isName)
                                .map(Word::text)
                                .toList(),
                        query.sql());
    }

    /** An assignment such as {@code n := n + 1} in a loop makes a value that depends on all the loop's rows. */
    private void scanAccumulator(List<Segment> segments, int index) {
        OpenLoop loop = openLoops.peekFirst();
        List<Word> words = segments.get(index).words();
        Word variable = words.getFirst();
        if (loop == null
                || loop.overQuery() == null
                || !isAssignment(words)
                || loop.overQuery().variables().contains(variable.text())
                || !containsName(words.subList(1, words.size()), Set.of(variable.text()))) {
            return;
        }
        boolean isReset = segments.subList(loop.bodyIndex(), index).stream()
                .map(Segment::words)
                .anyMatch(earlier -> containsName(findAssignedVariables(earlier), Set.of(variable.text())));
        if (!isReset && isAnyUsed(List.of(variable), segments.subList(loop.bodyIndex() - 1, segments.size()))) {
            addValue(loop.overQuery().query(), true);
        }
    }

    private static boolean isAssignment(List<Word> words) {
        return Word.at(words, 0).isName()
                && (Word.at(words, 1).is(":") || Word.at(words, 1).is("="));
    }

    private static List<Word> findAssignedVariables(List<Word> words) {
        int into = findInto(words);
        return isAssignment(words)
                ? words.subList(0, 1)
                : words.subList(into, findEndOfTargets(words, skipIntoModifiers(words, into)));
    }

    private static boolean containsName(List<Word> words, Set<String> names) {
        return words.stream().anyMatch(word -> word.isName() && names.contains(word.text()));
    }

    private static List<Segment> splitSegments(List<Word> words) {
        List<Segment> segments = new ArrayList<>();
        int start = 0;
        int depth = 0;
        for (int i = 0; i <= words.size(); i++) {
            Word word = Word.at(words, i);
            depth += word.is("(") || (word.is("case") && i > start) ? 1 : word.is(")") || word.is("end") ? -1 : 0;
            depth = Math.max(depth, 0);
            boolean endsHeader = depth == 0
                    && (word.isAnyOf(BLOCK_KEYWORDS) || (word.is("atomic") && i == start))
                    && Word.indexOf(words.subList(start, i), "merge") < 0;
            if (word.is(";") || endsHeader) {
                segments.add(new Segment(words.subList(start, i), word));
                start = i + 1;
                depth = 0;
            }
        }
        return segments;
    }

    /** Scans the first of the segments. The others show whether its result is used. */
    private void scanSegment(List<Segment> segments) {
        List<Word> words = segments.getFirst().words();
        int verb = find(
                words,
                i -> words.get(i).isAnyOf(VERBS)
                        && (i == 0 || words.get(i - 1).isAnyOf(BEFORE_EMBEDDED_QUERY))
                        && !Word.at(words, i + 1).is(":"));
        Word first = words.getFirst();
        if (verb == words.size() && first.is("for")) {
            addStatement(getText(words, Word.indexOf(words, "in") + 1, words.size()));
        } else if (verb == words.size()) {
            boolean assigns = !first.isAnyOf(CONDITIONS) && !first.is("return");
            int start = 1
                    + (assigns
                            ? find(
                                    words,
                                    i -> words.get(i).is("=") || words.get(i).is("default"))
                            : 0);
            if (start < words.size()) {
                addValue(
                        "SELECT " + getText(words, start, words.size()),
                        assigns ? isAnyUsed(List.of(first), segments) : !isCheck(segments));
            }
        } else if (words.get(verb).is("perform")) {
            addValue(
                    "SELECT " + getText(words, verb + 1, words.size()),
                    isAnyUsed(List.of(), segments) || containsName(words, Set.of("set_config")));
        } else {
            List<Word> statement = words.subList(verb, words.size());
            int into = findInto(statement);
            int end = findEndOfTargets(statement, skipIntoModifiers(statement, into));
            String sql = removeRange(statement, into, end);
            if (into < statement.size() && classify(statement) == Kind.ROWS) {
                addValue(sql, isAnyUsed(statement.subList(into + 1, end), segments));
            } else if (classify(statement) == Kind.WRITE) {
                addFlow(Kind.WRITE, sql, Lexer.split(sql), isWriteResultUsed(segments));
            } else {
                addStatement(sql);
            }
        }
    }

    /** The first segment is a write. Its FOUND and row count last until the next SQL statement. */
    private static boolean isWriteResultUsed(List<Segment> segments) {
        List<Word> targets = findAssignedVariables(segments.getFirst().words());
        if (!targets.isEmpty() && isAnyUsed(targets.subList(1, targets.size()), segments)) {
            return true;
        }
        for (int i = 1;
                i < segments.size() && !Word.at(segments.get(i).words(), 0).isAnyOf(VERBS);
                i++) {
            List<Word> words = segments.get(i).words();
            List<Segment> rest = segments.subList(i, segments.size());
            if (Word.at(words, 0).is("get")
                    ? isAnyUsed(words, rest)
                    : !Word.at(words, 0).isAnyOf(REPORTS) && !isCheck(rest) && containsName(words, Set.of("found"))) {
                return true;
            }
        }
        return false;
    }

    /** Joins the strings from the first one that starts a statement, with a placeholder for what is between them. */
    List<DataFlow> scanTemplate(List<Word> words) {
        StringBuilder sql = new StringBuilder();
        int depth = 0;
        for (int i = 0; i < words.size(); i++) {
            Word word = words.get(i);
            boolean isString = word.kind() == Word.Kind.STRING;
            if (sql.isEmpty()) {
                if (isString && Word.at(Lexer.split(word.text()), 0).isAnyOf(VERBS)) {
                    sql.append(word.text());
                }
                continue;
            }
            depth += word.is("(") ? 1 : word.is(")") ? -1 : 0;
            if (depth == 0 && words.get(i - 1).is("||")) {
                sql.append(isString ? word.text() : "%s");
            }
        }
        String statement = FORMAT_SPECIFIER.matcher(sql).replaceAll(DataFlow.PLACEHOLDER);
        return new DataFlowScanner(statement).scanScript();
    }

    /** Returns whether a later segment does more with one of the variables, or with FOUND, than report it. */
    private static boolean isAnyUsed(List<Word> variables, List<Segment> segments) {
        Set<String> names = Stream.concat(
                        Stream.of("found"),
                        variables.stream().filter(Word::isName).map(Word::text))
                .collect(Collectors.toCollection(HashSet::new));
        for (int i = 1; i < segments.size(); i++) {
            List<Word> words = segments.get(i).words();
            if (!Word.at(words, 0).isAnyOf(REPORTS)
                    && !isCheck(segments.subList(i, segments.size()))
                    && !Word.at(words, 0).is("get")
                    && containsName(words, names)) {
                if (!isAssignment(words)) {
                    return true;
                }
                names.add(words.getFirst().text());
            }
        }
        return false;
    }

    /** Returns whether the segments start with an IF whose branches only RAISE, which is right on each shard. */
    private static boolean isCheck(List<Segment> segments) {
        return Word.at(segments.getFirst().words(), 0).is("if")
                && segments.stream()
                        .skip(1)
                        .map(Segment::words)
                        .filter(words -> !words.isEmpty() && !words.getFirst().isAnyOf(REPORTS))
                        .findFirst()
                        .filter(words -> words.getFirst().is("end"))
                        .isPresent();
    }

    private void addValue(String sql, boolean used) {
        addFlow(used ? Kind.VALUE : Kind.OTHER, sql, Lexer.split(sql), false);
    }

    private void addStatement(String sql) {
        List<Word> words = Lexer.split(sql);
        if (words.isEmpty()) {
            return;
        }
        int as = find(words, i -> words.get(i).is("as"));
        int name = 1
                + find(
                        words,
                        i -> words.get(i).is("table")
                                || (words.get(i).is("view")
                                        && Word.at(words, i - 1).is("materialized")));
        if (words.getFirst().is("create") && name <= 4 && name < as && as < words.size()) {
            name += words.get(name).is("if") ? 3 : 0;
            int nameEnd = findEndOfTargets(words, name);
            if (Word.at(words, nameEnd).is("(")) {
                nameEnd += Word.indexOf(words.subList(nameEnd, words.size()), ")") + 1;
            }
            int withData = find(
                    words,
                    i -> i > as
                            && i >= words.size() - 3
                            && words.get(i).is("with")
                            && words.getLast().is("data"));
            // Without data it only copies the column types, unless a later REFRESH fills it.
            if (words.size() - withData < 3 || Word.indexOf(words, "materialized") == 1) {
                addStatement("INSERT INTO " + getText(sql, words, name, nameEnd) + " "
                        + getText(sql, words, as + 1, withData));
                return;
            }
        }
        if (words.getFirst().is("alter") && Word.at(words, 1).is("table")) {
            scanColumnValues(sql, words);
        }
        addFlow(classify(words), sql, words, false);
    }

    /** ALTER TABLE stores the value of a USING clause or a new column's default in each row, as an UPDATE would. */
    private void scanColumnValues(String sql, List<Word> words) {
        int name = Word.at(words, 2).is("if") ? 4 : 2;
        name += Word.at(words, name).is("only") ? 1 : 0;
        int nameEnd = findEndOfTargets(words, name);
        for (int start = nameEnd; start < words.size(); ) {
            List<Word> rest = words.subList(start, words.size());
            List<Word> action = rest.subList(0, find(rest, i -> rest.get(i).is(",")));
            start += action.size() + 1;
            boolean adds = Word.at(action, 0).is("add");
            int keyword = find(action, i -> action.get(i).is(adds ? "default" : "using"));
            int end = find(action, i -> adds && i > keyword && action.get(i).isAnyOf(COLUMN_CONSTRAINTS));
            if (!Word.at(action, keyword - 1).is("by") && Word.indexOf(action.subList(keyword, end), "(") > 0) {
                addStatement("UPDATE %s SET %s = %s"
                        .formatted(
                                getText(sql, words, name, nameEnd),
                                DataFlow.PLACEHOLDER,
                                getText(sql, action, keyword + 1, end)));
            }
        }
    }

    private void addFlow(Kind kind, String sql, List<Word> words, boolean resultIsUsed) {
        if (kind == Kind.DEFINITION) {
            flows.add(new DataFlow(kind, sql, List.of(), List.of(), Mentions.in(words), List.of(), false));
            return;
        }
        RelationFinder finder = new RelationFinder();
        loopSources.forEach(finder.sources::addAll);
        finder.readCode(words);
        flows.add(new DataFlow(
                kind,
                sql,
                finder.filled,
                finder.sources,
                Mentions.of(finder, Command.DATA, false, false),
                openLoops.stream()
                        .map(OpenLoop::overQuery)
                        .filter(Objects::nonNull)
                        .toList(),
                resultIsUsed));
    }

    private static Kind classify(List<Word> words) {
        Word first = words.getFirst();
        if (Command.of(words) == Command.DEFINITION || first.is("create")) {
            return Kind.DEFINITION;
        }
        if (first.isAnyOf(WRITES) || (first.is("with") && Mentions.in(words).writes())) {
            return Kind.WRITE;
        }
        return first.isAnyOf(QUERIES) ? Kind.ROWS : Kind.OTHER;
    }

    private static int findInto(List<Word> words) {
        return find(
                words, i -> words.get(i).is("into") && !Word.at(words, i - 1).isAnyOf(WRITES));
    }

    private static int skipIntoModifiers(List<Word> words, int into) {
        int index = into + 1;
        while (Word.at(words, index).isAnyOf(INTO_MODIFIERS)) {
            index++;
        }
        return index;
    }

    /** Returns the index after a list of dotted names. */
    private static int findEndOfTargets(List<Word> words, int start) {
        int end = start + 1;
        while (Word.at(words, end).is(".") || Word.at(words, end).is(",")) {
            end += 2;
        }
        return Math.min(end, words.size());
    }

    /** Returns the first index outside brackets that passes the test, or else the number of words. */
    private static int find(List<Word> words, IntPredicate test) {
        int depth = 0;
        for (int i = 0; i < words.size(); i++) {
            if (depth == 0 && test.test(i)) {
                return i;
            }
            depth += words.get(i).is("(") ? 1 : words.get(i).is(")") ? -1 : 0;
        }
        return words.size();
    }

    private String removeRange(List<Word> words, int start, int end) {
        return getText(words, 0, start) + " " + getText(words, end, words.size());
    }

    private String getText(List<Word> words, int start, int end) {
        return getText(text, words, start, end);
    }

    private static String getText(String source, List<Word> words, int start, int end) {
        return start < end
                ? source.substring(words.get(start).start(), words.get(end - 1).end())
                : "";
    }
}
