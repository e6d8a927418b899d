package dev.ringshard;

import static dev.ringshard.Starts.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.Connection;
import java.sql.JDBCType;
import java.sql.SQLException;
import java.sql.ShardingKey;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ComponentScan;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.FilterType;
import org.springframework.data.annotation.Id;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.data.repository.ListCrudRepository;
import org.springframework.data.repository.Repository;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.ShardingKeyDataSourceAdapter;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.transaction.annotation.Transactional;

class ShardKeyTest {

    /** A ctid means nothing across shards, so this runs only under a key. */
    private static final String WHERE_AM_I = "SELECT current_database(), count(ctid) FROM orders";

    private static final Cluster CLUSTER = Cluster.of(3);
    private static App app;
    private static Desk desk;
    private static Orders orders;

    @Table("orders")
    record Order(@Id Long id, @ShardKey Long customerId, String note) {}

    static class Owned {
        @ShardKey
        @SuppressWarnings("UnusedVariable") // Ringshard reads it.
        private final String customer;

        Owned(long customer) {
            this.customer = String.valueOf(customer);
        }
    }

    static class Cart extends Owned {
        Cart(long customer) {
            super(customer);
        }
    }

    public record Request(long customerId) {}

    interface Orders extends ListCrudRepository<Order, Long> {
        List<Order> findByCustomerIdOrderById(@ShardKey long customerId);
    }

    @Configuration
    @EnableJdbcRepositories(
            considerNestedRepositories = true,
            includeFilters = @ComponentScan.Filter(type = FilterType.ASSIGNABLE_TYPE, classes = Orders.class))
    static class WithOrders {}

    interface Locator {
        String declaredOnInterface(@ShardKey Object key);
    }

    static class Desk implements Locator {
        @Override
        public String declaredOnInterface(Object key) {
            return whereAmI();
        }

        public String parameter(@ShardKey Object key) {
            return whereAmI();
        }

        public String field(Cart cart) {
            return whereAmI();
        }

        public String components(List<Order> some) {
            return whereAmI();
        }

        @ShardKey("#request.customerId")
        public String expression(Request request) {
            return whereAmI();
        }

        @Transactional
        public <T> T inTransaction(@ShardKey long key, Supplier<T> work) {
            return work.get();
        }
    }

    @BeforeAll
    static void start() {
        app = shop().beans(Desk.class, WithOrders.class).start();
        desk = app.bean(Desk.class);
        orders = app.bean(Orders.class);
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @AfterEach
    void empty() {
        CLUSTER.execute("DELETE FROM orders");
    }

    private static App.Builder shop() {
        return CLUSTER.app().shop().property("spring.data.jdbc.repositories.enabled", true);
    }

    private static String whereAmI() {
        return whereIs(app.dataSource());
    }

    private static String whereIs(DataSource source) {
        String database = JdbcClient.create(source)
                .sql(WHERE_AM_I)
                .query((row, n) -> row.getString(1))
                .single();
        return CLUSTER.names().stream()
                .filter(shard -> CLUSTER.database(shard).name().equals(database))
                .findFirst()
                .orElseThrow();
    }

    @ParameterizedTest
    @ValueSource(strings = {"home", "s1", "s2"})
    void everyFormOfTheKeyRoutesInsideAndOutsideATransaction(String shard) {
        long key = app.keyOn(shard);
        List<Supplier<String>> forms = List.of(
                () -> desk.parameter(key),
                () -> desk.parameter((int) key),
                () -> desk.declaredOnInterface(String.valueOf(key)),
                () -> desk.field(new Cart(key)),
                () -> desk.components(List.of(new Order(null, key, "a"), new Order(null, key, "b"))),
                () -> desk.expression(new Request(key)),
                () -> desk.inTransaction(key, ShardKeyTest::whereAmI),
                () -> app.shards().call(key, ShardKeyTest::whereAmI));
        assertThat(forms).extracting(Supplier::get).containsOnly(shard);
        assertThat(forms)
                .extracting(form -> app.transactions().<String>execute(status -> form.get()))
                .containsOnly(shard);
    }

    @Test
    void theInnermostKeyWinsAndEndsWithItsScopeEvenByAnException() {
        app.shards().run(app.keyOn("s1"), () -> {
            assertThat(desk.parameter(app.keyOn("s2"))).isEqualTo("s2");
            assertThatThrownBy(() -> desk.inTransaction(
                            app.keyOn("s2"),
                            () -> app.jdbc()
                                    .sql("SELECT 1 / count(*) FROM orders")
                                    .query()
                                    .singleValue()))
                    .hasMessageContaining("division by zero");
            assertThat(whereAmI()).isEqualTo("s1");
        });
        assertThatThrownBy(ShardKeyTest::whereAmI).hasRootCauseInstanceOf(StatementRefusedException.class);
    }

    @Test
    void aBadKeyNamesWhereItCameFrom() {
        assertThatThrownBy(() -> desk.parameter(null))
                .isInstanceOf(ShardKeyException.class)
                .hasMessageContainingAll("is null", "parameter key of Desk.parameter");
        assertThatThrownBy(() -> desk.parameter("secret"))
                .hasMessageContaining("does not convert")
                .hasMessageNotContaining("secret");
        assertThatThrownBy(() -> desk.expression(null))
                .isInstanceOf(ShardKeyException.class)
                .hasMessageContaining("#request.customerId");
        assertThatThrownBy(() -> app.shards().shardOf(null)).isInstanceOf(ShardKeyException.class);
        assertThatThrownBy(() -> orders.save(new Order(null, null, "")))
                .hasStackTraceContaining("@ShardKey field of the Order");
    }

    @ParameterizedTest
    @ValueSource(strings = {"home", "s2"})
    void aRepositoryWorksOnItsEntitysShard(String shard) {
        long key = app.keyOn(shard);
        Order first = orders.save(new Order(null, key, "new"));
        List<Order> more = orders.saveAll(
                List.of(new Order(null, key, "b"), new Order(null, key, "c"), new Order(null, key, "d")));
        Order changed = orders.save(new Order(first.id(), key, "changed"));
        orders.delete(more.getFirst());
        orders.deleteAll(more.subList(1, 2));

        assertThat(orders.findByCustomerIdOrderById(key)).containsExactly(changed, more.get(2));
        assertThat(app.shards().call(key, () -> orders.findById(first.id()))).contains(changed);
        assertThat(desk.inTransaction(key, orders::count)).isEqualTo(2);
        assertThat(CLUSTER.everywhere("SELECT note FROM orders ORDER BY id"))
                .containsExactly(shard + ":changed", shard + ":d");
    }

    @Test
    void aRepositorysWritesRollBackWithTheirTransaction() {
        long key = app.keyOn("s1");
        app.transactions().executeWithoutResult(status -> {
            orders.save(new Order(null, key, "undone"));
            assertThat(orders.findByCustomerIdOrderById(key)).hasSize(1);
            status.setRollbackOnly();
        });
        assertThat(CLUSTER.everywhere("SELECT note FROM orders")).isEmpty();
    }

    @Test
    void savingUnderTwoKeysPutsEachRowOnItsShard() {
        orders.saveAll(Stream.of("s1", "s2")
                .map(shard -> new Order(null, app.keysOn(shard).findFirst().orElseThrow(), shard))
                .toList());
        assertThat(CLUSTER.everywhere("SELECT note FROM orders")).containsExactly("s1:s1", "s2:s2");
    }

    @Test
    void jdbcShardingKeysRoute() throws SQLException {
        DataSource source = app.dataSource();
        ShardingKey key = source.createShardingKeyBuilder()
                .subkey(app.keyOn("s2"), JDBCType.BIGINT)
                .build();
        try (Connection connection =
                source.createConnectionBuilder().shardingKey(key).build()) {
            assertThat(whereIs(new SingleConnectionDataSource(connection, true)))
                    .isEqualTo("s2");
        }
        assertThat(whereIs(new ShardingKeyDataSourceAdapter(source, () -> key))).isEqualTo("s2");
        assertThat(app.shards()
                        .call(app.keyOn("s1"), () -> whereIs(new ShardingKeyDataSourceAdapter(source, () -> null))))
                .isEqualTo("s1");
        assertThatThrownBy(source.createShardingKeyBuilder().subkey("x", JDBCType.VARCHAR)::build)
                .isInstanceOf(SQLException.class)
                .hasMessageContaining("does not convert");
    }

    static class OnFinal {
        public final void work(@ShardKey long key) {}
    }

    static class OnStatic {
        public static void work(@ShardKey long key) {}
    }

    static class OnPrivate {
        @SuppressWarnings({"UnusedMethod", "UnusedVariable"}) // The start must fail before any call.
        private void work(@ShardKey long key) {}
    }

    static class TwoKeys {
        public void fine(@ShardKey long key) {}

        public void work(@ShardKey long key, @ShardKey long other) {}
    }

    static class Unparsable {
        @ShardKey("#key +")
        public void work(long key) {}
    }

    static class UnknownParameter {
        @ShardKey("#kye")
        public void work(long key) {}
    }

    interface BadOrders extends Repository<Order, Long> {
        Order save(Order order);

        List<Order> findByCustomerId(@ShardKey long customerId);

        List<Order> findByCustomerIdAndId(@ShardKey long customerId, @ShardKey long id);
    }

    @Configuration
    @EnableJdbcRepositories(
            considerNestedRepositories = true,
            includeFilters = @ComponentScan.Filter(type = FilterType.ASSIGNABLE_TYPE, classes = BadOrders.class))
    static class WithBadOrders {
        @Bean
        Supplier<BadOrders> user(BadOrders repository) {
            return () -> repository;
        }
    }

    static Stream<Arguments> misplaced() {
        return Stream.of(
                Arguments.of(OnFinal.class, "OnFinal.work", "overridable"),
                Arguments.of(OnStatic.class, "OnStatic.work", "overridable"),
                Arguments.of(OnPrivate.class, "OnPrivate.work", "overridable"),
                Arguments.of(TwoKeys.class, "TwoKeys.work", "Keep one"),
                Arguments.of(Unparsable.class, "does not parse", "Correct the expression"),
                Arguments.of(UnknownParameter.class, "#kye", "Name a parameter"),
                Arguments.of(WithBadOrders.class, "BadOrders.findByCustomerIdAndId", "Keep one"));
    }

    @ParameterizedTest
    @MethodSource("misplaced")
    void aMisplacedKeyStopsTheStart(Class<?> bean, String problem, String action) {
        assertRefused(shop().beans(bean), problem, action);
    }
}
