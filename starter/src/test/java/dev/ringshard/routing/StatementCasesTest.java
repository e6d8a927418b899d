package dev.ringshard.routing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.StatementRefusedException;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Compares the statements in the cases with what one unsharded database gives. */
class StatementCasesTest {

    record Case(String kind, String name, List<String> parameters, String sql) {

        List<String> on(DataSource source) {
            try {
                List<String> lines = Shop.outcome(source, sql, parameters);
                return name.endsWith("*") ? lines.stream().sorted().toList() : lines;
            } catch (SQLException e) {
                return List.of(e.getSQLState(), e.getMessage());
            }
        }

        @Override
        public String toString() {
            return name;
        }
    }

    static Stream<Case> cases(String file, String kind) {
        return Shop.read(file)
                .lines()
                .filter(line -> line.startsWith(kind + " ") && !line.contains(" COPY "))
                .map(line -> {
                    List<String> parts = List.of(line.substring(2).split(" ;; ", 3));
                    return new Case(
                            kind,
                            parts.getFirst(),
                            Arrays.stream(parts.get(1).split(" "))
                                    .filter(text -> !text.isEmpty())
                                    .toList(),
                            parts.get(2));
                });
    }

    static Stream<Case> oneKey() {
        return cases("statements.txt", "K");
    }

    static Stream<Case> routable() {
        return Stream.of(oneKey(), cases("routed.txt", "K"), cases("routed.txt", "X"))
                .flatMap(Function.identity());
    }

    static Stream<Case> unroutable() {
        return cases("routed.txt", "R");
    }

    @ParameterizedTest
    @MethodSource("oneKey")
    void underItsKeyAStatementGivesWhatOneDatabaseGives(Case each) {
        assertThat(Shop.APP.shards().call(each.parameters().getFirst(), () -> each.on(Shop.APP.dataSource())))
                .isEqualTo(each.on(Shop.PLAIN.dataSource()));
    }

    @ParameterizedTest
    @MethodSource("routable")
    void withNoKeyInScopeAStatementGivesWhatOneDatabaseGives(Case each) throws SQLException {
        List<String> expected = Shop.outcome(Shop.PLAIN.dataSource(), each.sql(), each.parameters());
        assertThat(each.on(Shop.APP.dataSource()))
                .isEqualTo(
                        each.name().endsWith("*") ? expected.stream().sorted().toList() : expected);
    }

    @ParameterizedTest
    @MethodSource("unroutable")
    void aStatementThatCanNeitherBeHeldToOneKeyNorRunAcrossShardsIsRefused(Case each) {
        assertThat(each.on(Shop.APP.dataSource())).first().isEqualTo(StatementRefusedException.SQL_STATE);
    }

    @Test
    void aRefusalNamesTheTableAndTheCureButNoValue() {
        assertThatThrownBy(() -> Shop.outcome(
                        Shop.APP.dataSource(), "select ctid from orders where status = 'secret'", List.of()))
                .hasMessageContainingAll("orders", "ctid", "@ShardKey", "one shard only")
                .hasMessageNotContaining("secret");
    }

    @Test
    void aKeyThatDoesNotConvertGetsAClearError() {
        assertThatThrownBy(() -> Shop.outcome(
                        Shop.APP.dataSource(),
                        "select * from orders where customer_id = ?::bigint",
                        List.of("s:seven")))
                .hasMessageContainingAll("does not convert", "integer", "orders");
    }

    @Test
    void aChangeOfKeyIsRefusedWhereverTheKeysLive() {
        for (String shard : Shop.CLUSTER.names()) {
            long other =
                    Shop.APP.keysOn(shard).filter(key -> key != 7).findFirst().orElseThrow();
            assertThatThrownBy(() -> Shop.outcome(
                            Shop.APP.dataSource(),
                            "update invoices set customer_id = ? where id = 46",
                            List.of(String.valueOf(other))))
                    .hasMessageContaining("cannot be changed");
        }
    }

    @Test
    void aStatementPastTheLimitsIsRefusedWithoutAKeyAndRunsUnderOne() throws SQLException {
        String deep = "select count(*) from orders where " + "(".repeat(150) + "customer_id = 7" + ")".repeat(150);
        String wide =
                "select count(*) from orders where customer_id = 7 and id not in (" + "-1, ".repeat(70_000) + "0)";
        assertThatThrownBy(() -> Shop.outcome(Shop.APP.dataSource(), deep, List.of()))
                .hasMessageContainingAll("100 deep", "@ShardKey");
        assertThatThrownBy(() -> Shop.outcome(Shop.APP.dataSource(), wide, List.of()))
                .hasMessageContainingAll("200000 tokens", "@ShardKey");
        assertThat(Shop.APP
                        .shards()
                        .call(
                                7,
                                () -> Shop.APP
                                        .jdbc()
                                        .sql(deep)
                                        .query(Long.class)
                                        .single()))
                .isPositive();
    }

    @Test
    void aLargeStatementWithinTheLimitsIsRouted() throws SQLException {
        String rows = "insert into orders (customer_id, id, status, qty, amount) values "
                + IntStream.range(0, 2000)
                        .mapToObj(i -> "(77, " + i + ", 'new', 1, 1)")
                        .collect(Collectors.joining(", "));
        String nested = "select count(*) from orders where " + "(paid or qty > 0) and (".repeat(40) + "customer_id = 7"
                + ")".repeat(40);
        for (String sql : List.of(rows, nested)) {
            assertThat(Shop.outcome(Shop.APP.dataSource(), sql, List.of()))
                    .isEqualTo(Shop.outcome(Shop.PLAIN.dataSource(), sql, List.of()));
        }
    }
}
