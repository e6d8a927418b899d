package dev.ringshard.rebalancer.across;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** Writes queries and writes over the shop's tables, each with exactly one right answer. */
final class RandomSql {
    /** A FROM item's columns as SQL, by kind. The first of the numbers is the likeliest to be its key. */
    private record Source(String sql, List<String> numbers, List<String> texts) {
        Source with(String operator, Source other, String condition) {
            return new Source(
                    sql + operator + other.sql + condition,
                    Stream.concat(numbers.stream(), other.numbers.stream()).toList(),
                    Stream.concat(texts.stream(), other.texts.stream()).toList());
        }
    }

    private final Random random;
    private int aliases;

    RandomSql(long seed) {
        random = new Random(seed);
    }

    Case next() {
        if (chance(12)) {
            Source target =
                    new Source("orders t", List.of("t.customer_id", "t.qty", "t.discount"), List.of("t.status"));
            String where = " WHERE " + condition(target, 2);
            return Case.of(
                    chance(50)
                            ? "DELETE FROM orders t" + where + " RETURNING id"
                            : "UPDATE orders t SET discount = " + number(target, 2) + where,
                    false);
        }
        String query = query(2, null);
        return Case.of(query, query.substring(query.lastIndexOf(')') + 1).contains("ORDER BY"));
    }

    /** Returns a query with the columns a and b, which are integers, and c, which is text. */
    private String query(int depth, Source outer) {
        String body = select(depth, outer);
        if (depth > 0 && chance(12)) {
            body += pick(" UNION ", " UNION ALL ", " UNION ALL ", " EXCEPT ", " INTERSECT ALL ")
                    + select(depth - 1, outer);
        }
        if (chance(55)) {
            return body;
        }
        List<String> keys = new ArrayList<>(List.of(pick("a", "1"), pick("b", "2"), pick("c", "3")));
        Collections.shuffle(keys, random);
        keys.replaceAll(key -> key + pick("", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"));
        return body + " ORDER BY " + String.join(", ", keys)
                + pick("", " LIMIT 7", " LIMIT 30 OFFSET 4", " OFFSET 11", " FETCH FIRST 3 ROWS WITH TIES");
    }

    private String select(int depth, Source outer) {
        Source source = from(depth);
        String where = chance(30) ? "true" : condition(source, depth);
        if (outer != null) {
            where += " AND " + key(source) + pick(" = ", " = ", " = ", " < ") + key(outer);
        }
        String rest = " FROM " + source.sql() + " WHERE " + where;
        String a = chance(60) ? key(source) : number(source, 0);
        String c = chance(35) ? "'-'::text" : text(source);
        return switch (random.nextInt(8)) {
            case 0, 1 -> "SELECT " + a + " AS a, " + number(source, depth) + " b, " + c + " AS c" + rest;
            case 2 -> "SELECT DISTINCT " + a + " AS a, " + number(source, 0) + " AS b, " + c + " AS c" + rest;
            case 3 ->
                "SELECT " + a + " AS a, " + pick("count(*)", "sum(" + pick(source.numbers()) + ")") + " OVER ("
                        + pick("", "PARTITION BY " + key(source)) + " ORDER BY " + pick(source.numbers())
                        + ")::bigint AS b, " + c + " AS c" + rest;
            case 4 ->
                "SELECT " + aggregate(source) + " AS a, " + aggregate(source) + " AS b, " + pick("min(", "max(")
                        + text(source) + ") AS c" + rest;
            case 5 ->
                "SELECT " + a + " AS a, "
                        + pick("count(*)", "sum(" + pick(source.numbers()) + "::int)", "min(" + number(source, 0) + ")")
                        + " AS b, " + text(source) + " AS c" + rest + " GROUP BY 1, 3"
                        + pick("", ", " + pick(source.numbers()) + " % 2");
            default ->
                "SELECT " + a + " AS a, " + aggregate(source) + " AS b, max(" + text(source) + ") AS c" + rest
                        + " GROUP BY " + pick(a, "1", "ROLLUP (" + a + ")", a + ", " + text(source))
                        + pick("", "", " HAVING " + aggregate(source) + " > 2");
        };
    }

    private String aggregate(Source source) {
        String value = number(source, 0);
        return pick(
                "count(*)",
                "count(" + value + ")",
                "count(DISTINCT " + key(source) + ")",
                "sum(" + value + ")::bigint",
                "(avg(" + value + ") * 1000)::bigint",
                "max(" + value + ") - min(" + value + ")",
                "count(*) FILTER (WHERE " + condition(source, 0) + ")",
                "percentile_disc(0.3) WITHIN GROUP (ORDER BY " + value + ")");
    }

    private Source from(int depth) {
        Source source = item(depth);
        for (int joins = 0; joins < 2 && chance(35); joins++) {
            Source other = item(depth - 1);
            String on = key(source) + " = " + key(other)
                    + (chance(30)
                            ? pick(" AND ", " AND ", " AND NOT ") + condition(chance(50) ? source : other, 0)
                            : "");
            source = source.with(
                    pick(" JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "),
                    other,
                    " ON " + on);
        }
        if (depth > 0 && chance(8)) {
            source = source.with(" LEFT JOIN LATERAL ", derived(query(0, source)), " ON true");
        }
        return source;
    }

    private Source item(int depth) {
        if (depth > 0 && chance(30)) {
            return derived(query(depth - 1, null));
        }
        String t = "t" + ++aliases;
        return switch (random.nextInt(6)) {
            case 0 ->
                new Source(
                        "(SELECT * FROM orders WHERE id % 16 = 0) " + t,
                        List.of(t + ".customer_id", t + ".qty", t + ".discount"),
                        List.of(t + ".status"));
            case 1 ->
                new Source(
                        "invoices " + t,
                        List.of(t + ".customer_id", t + ".id", t + ".total"),
                        List.of(t + ".total::text"));
            case 2 -> new Source("products " + t, List.of(t + ".qty"), List.of(t + ".title"));
            case 3 ->
                new Source(
                        "(SELECT * FROM odds WHERE n < 50) " + t,
                        List.of(t + ".customer_id", t + ".n", "(" + t + ".s).x"),
                        List.of(t + ".v::text"));
            default -> new Source("customers " + t, List.of(t + ".customer_id"), List.of(t + ".name", t + ".country"));
        };
    }

    private Source derived(String query) {
        String t = "t" + ++aliases;
        return new Source("(" + query + ") " + t, List.of(t + ".a", t + ".b"), List.of(t + ".c"));
    }

    private String condition(Source source, int depth) {
        return switch (random.nextInt(depth > 0 ? 10 : 6)) {
            case 0 ->
                key(source) + " IN (" + random.nextInt(42) + ", " + random.nextInt(42) + ", " + random.nextInt(42)
                        + ")";
            case 1 -> pick(source.numbers()) + pick(" IS NULL", " IS NOT NULL", " BETWEEN 2 AND 25");
            case 2 -> text(source) + pick(" > 'b'", " <= 'Émile'", " <> 'new'");
            case 3 -> "(" + condition(source, depth - 1) + pick(" OR ", " AND ") + condition(source, 0) + ")";
            case 4, 5 -> pick(source.numbers()) + pick(" % 3 <> 1", " > 3", " < 20");
            case 6 ->
                key(source) + pick(" IN ", " NOT IN ", " = ANY ", " > ALL ") + "(SELECT a FROM ("
                        + query(depth - 1, null) + ") q)";
            case 7, 8 -> pick("EXISTS (", "NOT EXISTS (") + query(depth - 1, chance(85) ? source : null) + ")";
            default -> pick(source.numbers()) + " < " + scalar(source, depth);
        };
    }

    private String number(Source source, int depth) {
        return depth > 0 && chance(20) ? scalar(source, depth) : pick(source.numbers()) + pick("", "", " % 4", " / 10");
    }

    private String scalar(Source source, int depth) {
        return "(SELECT " + pick("count(*)", "max(b) % 1000") + " FROM (" + query(depth - 1, chance(60) ? source : null)
                + ") q)";
    }

    private String key(Source source) {
        List<String> keys = source.numbers().stream()
                .filter(column -> column.endsWith("customer_id") || column.endsWith(".a"))
                .toList();
        return pick(keys.isEmpty() || chance(20) ? source.numbers() : keys);
    }

    private String text(Source source) {
        return pick(source.texts());
    }

    private boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }

    private String pick(String... choices) {
        return pick(List.of(choices));
    }

    private String pick(List<String> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
