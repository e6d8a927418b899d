package dev.ringshard.routing;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Whatever joins, subqueries and conditions a query has, routing it from its SQL gives the right rows. */
class RandomQueriesTest {

    private static final int QUERIES = Integer.getInteger("queries", 250);

    private final Random random = new Random(Long.getLong("seed", 1));
    private int aliases;

    @Test
    void noQueryIsAnsweredWrongly() throws SQLException {
        try (Connection plain = Shop.PLAIN.connect();
                Connection sharded = Shop.APP.dataSource().getConnection()) {
            for (int i = 0; i < QUERIES; i++) {
                aliases = 0;
                String sql = "select count(*), sum(k), sum(v) from (" + select(2, List.of()) + ") q(k, v)";
                assertThat(Shop.outcome(sharded, sql, List.of()))
                        .as(sql)
                        .isEqualTo(Shop.outcome(plain, sql, List.of()));
            }
        }
    }

    /** Every source has the columns customer_id and v, the second a number that is also some customer's key. */
    private String select(int depth, List<String> outer) {
        List<String> own = new ArrayList<>();
        StringBuilder from = new StringBuilder(source(depth, own));
        while (own.size() < 3 && random.nextInt(3) == 0) {
            from.append(pick(" join ", " left join ", " left join ", " right join ", " join "))
                    .append(source(depth, own));
            from.append(
                    own.size() == 2 && random.nextInt(4) == 0
                            ? " using (customer_id)"
                            : " on " + condition(1, 0, own, List.of()));
        }
        String where = random.nextInt(6) == 0 ? "" : " where " + condition(2, depth, own, outer);
        String columns =
                random.nextInt(8) == 0 ? "%1$s.v as customer_id, %2$s.customer_id as v" : "%1$s.customer_id, %2$s.v";
        return "select " + columns.formatted(pick(own), pick(own)) + " from " + from + where
                + (random.nextInt(8) == 0 ? " order by 2, 1 limit 5" : "");
    }

    private String source(int depth, List<String> own) {
        String alias = "t" + aliases++;
        String source = depth > 0 && random.nextInt(4) == 0
                ? "(" + select(depth - 1, List.of()) + ") " + alias
                : pick(
                                "(select customer_id, top as v from \"Notes\") ",
                                "(select customer_id, total % 9 as v from invoices) ")
                        + alias;
        own.add(alias);
        return source;
    }

    private String condition(int size, int depth, List<String> own, List<String> outer) {
        if (size > 0 && random.nextInt(3) > 0) {
            String both = condition(size - 1, depth, own, outer)
                    + pick(" and ", " and ", " and ", " or ")
                    + condition(size - 1, depth, own, outer);
            return pick("%s", "%s", "(%s)", "(%s)", "not (%s)").formatted(both);
        }
        String key = pick(own) + ".customer_id";
        List<String> visible = Stream.concat(own.stream(), outer.stream()).toList();
        return switch (random.nextInt(depth > 0 ? 12 : 9)) {
            case 0, 1, 2 -> key + " = 7";
            case 3, 4, 5 -> key + " = " + pick(visible) + ".customer_id";
            case 6 -> pick(visible) + ".v " + pick("in (3, 7)", "between 2 and 30", "is null", "= " + key);
            case 7 -> key + pick(" in (7)", " <> 7", " = 8", " is null", " = 7 + 0");
            case 8 -> "not " + key + " = 7";
            case 9 -> pick("exists", "not exists") + " (" + select(depth - 1, visible) + ")";
            default ->
                key + pick(" in", " in", " not in", " = any") + " (select s.customer_id from ("
                        + select(depth - 1, visible) + ") s)";
        };
    }

    private String pick(String... choices) {
        return pick(List.of(choices));
    }

    private String pick(List<String> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
