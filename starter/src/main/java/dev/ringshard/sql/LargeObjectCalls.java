package dev.ringshard.sql;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The calls of large object functions in a text of SQL. */
public final class LargeObjectCalls {
    private static final Set<String> OID_FUNCTIONS = Set.of("lo_get", "lo_export", "lo_open", "lo_put", "lo_unlink");
    private static final Set<String> CAST_WORDS =
            Set.of("(", ")", "::", ".", "cast", "as", "pg_catalog", "oid", "bigint", "int8");
    private static final String ALLOCATE = " ringshard.allocate_large_object_oid(";

    /** One call, with the words of each argument. */
    public record FunctionCall(Word name, List<List<Word>> arguments) {

        public LargeObjectUse getUse() {
            return LargeObjectUse.ofFunction(name.text());
        }

        /** Returns whether its first argument is the OID of an existing object. */
        public boolean takesOid() {
            return OID_FUNCTIONS.contains(name.text());
        }

        /** Returns the parameter or literal that is its first argument, apart from casts, or null. */
        public @Nullable Word findConstantArgument() {
            List<Word> operand = getOperand();
            return operand.size() == 1 && operand.getFirst().isValue() ? operand.getFirst() : null;
        }

        /** Returns whether its first argument is a name, with or without qualifiers, apart from casts. */
        public boolean hasColumnArgument() {
            List<Word> words = arguments.getFirst();
            for (int i = 0; i < words.size(); i++) {
                Word word = words.get(i);
                if (!word.isAnyOf(CAST_WORDS)
                        && (!word.isName()
                                || word.is("select")
                                || Word.at(words, i + 1).is("("))) {
                    return false;
                }
            }
            return true;
        }

        private List<Word> getOperand() {
            return arguments.getFirst().stream()
                    .filter(word -> !word.isAnyOf(CAST_WORDS))
                    .toList();
        }
    }

    /** Replaces the characters from {@code start} to before {@code end}. */
    private record Edit(int start, int end, String text) {}

    private final String sql;
    private final List<FunctionCall> calls = new ArrayList<>();

    public LargeObjectCalls(String sql) {
        this.sql = sql;
        List<Word> words = Lexer.split(sql);
        for (int i = 0; i < words.size(); i++) {
            Word word = words.get(i);
            if (word.isName()
                    && LargeObjectUse.ofFunction(word.text()) != LargeObjectUse.NONE
                    && Word.at(words, i + 1).is("(")) {
                calls.add(new FunctionCall(word, splitArguments(words, i + 2)));
            }
        }
    }

    public List<FunctionCall> getCalls() {
        return calls;
    }

    /** Returns the SQL with a harmless function in place of each call. It is for analysis, and does not run. */
    public String maskCalls() {
        return applyEdits(calls.stream().map(call -> rename(call, "abs")).toList());
    }

    /** Returns the SQL with each new object's OID taken from the reserved range. */
    public String allocateOids() {
        List<Edit> edits = new ArrayList<>();
        for (FunctionCall call : calls) {
            List<List<Word>> arguments = call.arguments();
            if (call.getUse() != LargeObjectUse.CREATE || arguments.contains(List.of())) {
                continue;
            }
            switch (call.name().text()) {
                case "lo_creat" -> {
                    // The mode has no effect, but it may be a parameter, which must keep its index.
                    edits.add(rename(call, "lo_create"));
                    wrap(edits, arguments.getFirst(), ALLOCATE + "0 * (", "))");
                }
                case "lo_import" -> {
                    boolean hasOid = arguments.size() > 1;
                    wrap(edits, arguments.getLast(), hasOid ? ALLOCATE : "", hasOid ? ")" : "," + ALLOCATE + "0)");
                }
                default -> wrap(edits, arguments.getFirst(), ALLOCATE, ")");
            }
        }
        return applyEdits(edits);
    }

    private static Edit rename(FunctionCall call, String name) {
        return new Edit(call.name().start(), call.name().end(), name);
    }

    private static void wrap(List<Edit> edits, List<Word> argument, String prefix, String suffix) {
        edits.add(new Edit(argument.getFirst().start(), argument.getFirst().start(), prefix));
        edits.add(new Edit(argument.getLast().end(), argument.getLast().end(), suffix));
    }

    private String applyEdits(List<Edit> edits) {
        StringBuilder result = new StringBuilder();
        int copiedLength = 0;
        for (Edit edit : edits.stream()
                .sorted(Comparator.comparingInt(Edit::start).thenComparingInt(Edit::end))
                .toList()) {
            result.append(sql, copiedLength, edit.start()).append(edit.text());
            copiedLength = edit.end();
        }
        return result.append(sql, copiedLength, sql.length()).toString();
    }

    /** Returns at least one argument, which may have no words. */
    private static List<List<Word>> splitArguments(List<Word> words, int firstIndex) {
        List<List<Word>> arguments = new ArrayList<>();
        int start = firstIndex;
        int depth = 0;
        for (int i = firstIndex; depth >= 0; i++) {
            Word word = Word.at(words, i);
            if (word.is("(") || word.is("[")) {
                depth++;
            } else if (word.is(")") || word.is("]") || word.is(";")) {
                depth = word.is(";") ? -1 : depth - 1;
            }
            if (depth < 0 || (depth == 0 && word.is(","))) {
                arguments.add(words.subList(start, i));
                start = i + 1;
            }
        }
        return arguments;
    }
}
