package dev.ringshard.clause;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A statement cut at the keywords that start its clauses. */
public final class Clauses {
    private static final List<String> SELECT =
            List.of("select", "into", "from", "where", "group by", "having", "window");
    private static final List<String> UPDATE = List.of("update", "set", "from", "where", "returning");
    private static final List<String> DELETE = List.of("delete from", "using", "where", "returning");

    private final Map<String, Phrase> clauses = new HashMap<>();
    private final Phrase none;

    private Clauses(Phrase statement, List<String> keywords) {
        none = statement.sub(0, 0);
        int end = statement.size();
        Map<String, Integer> starts = new HashMap<>();
        int at = 0;
        for (String keyword : keywords) {
            int space = keyword.indexOf(' ');
            int start = statement.find(
                    at,
                    i -> space < 0
                            ? statement.isKeyword(i, keyword)
                            : statement.isKeyword(i, keyword.substring(0, space))
                                    && statement.word(i + 1).is(keyword.substring(space + 1)));
            if (start < end) {
                starts.put(keyword, start);
                at = start + 1;
            }
        }
        for (int i = keywords.size() - 1; i >= 0; i--) {
            String keyword = keywords.get(i);
            Integer start = starts.get(keyword);
            if (start != null) {
                clauses.put(keyword, statement.sub(start + (keyword.contains(" ") ? 2 : 1), end));
                end = start;
            }
        }
    }

    /** Reads one SELECT, without what {@link QueryClauses} reads. */
    public static Clauses ofSelect(Phrase select) {
        if (!select.word(0).is("table")) {
            return new Clauses(select, SELECT);
        }
        Clauses table = new Clauses(select, List.of());
        table.clauses.put("select", Phrase.of("*"));
        table.clauses.put("from", select.from(1));
        return table;
    }

    public static Clauses ofUpdate(Phrase update) {
        return new Clauses(update, UPDATE);
    }

    public static Clauses ofDelete(Phrase delete) {
        return new Clauses(delete, DELETE);
    }

    /** Returns the words after a clause's keyword, of which there are none if it is missing. */
    public Phrase get(String keyword) {
        return clauses.getOrDefault(keyword, none);
    }
}
