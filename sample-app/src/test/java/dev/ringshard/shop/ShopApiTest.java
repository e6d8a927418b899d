package dev.ringshard.shop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.Shards;
import dev.ringshard.shop.customers.Customer;
import dev.ringshard.shop.orders.Order;
import dev.ringshard.shop.orders.OrderItem;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.http.MediaType;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.test.web.servlet.client.RestTestClient;

@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT, properties = "server.address=127.0.0.1")
class ShopApiTest {

    // Never closed: Spring keeps the application until the JVM ends, and the testkit cleans up after that.
    private static final PostgresCluster CLUSTER = PostgresCluster.start(2);
    private static final Database HOME = CLUSTER.server(0).createDatabase();
    private static final Database S1 = CLUSTER.server(1).createDatabase();
    private static final String TWO_ITEMS = """
            {"items": [{"sku": "teapot", "quantity": 1}, {"sku": "mug", "quantity": 4}]}""";

    @Autowired
    private Shards shards;

    private RestTestClient http;

    @DynamicPropertySource
    static void databases(DynamicPropertyRegistry properties) {
        properties.add("spring.datasource.url", HOME::url);
        properties.add("spring.datasource.username", HOME::username);
        properties.add("spring.datasource.password", HOME::password);
        properties.add("ringshard.shards.s1.url", S1::url);
    }

    @BeforeEach
    void connect(@LocalServerPort int port) {
        http = RestTestClient.bindToServer().baseUrl("http://127.0.0.1:" + port).build();
    }

    @Test
    void aCustomerCanBeReadBack() {
        Customer customer = register();

        assertThat(customer.name()).isEqualTo("Ada");
        assertThat(read("/customers/" + customer.id(), Customer.class)).isEqualTo(customer);
    }

    @Test
    void ordersArePricedAndListedNewestFirst() {
        long customer = register().id();
        Order first = place(customer);
        Order second = place(customer);

        assertThat(first.items())
                .containsExactly(
                        new OrderItem(customer, "teapot", 1, new BigDecimal("64.00")),
                        new OrderItem(customer, "mug", 4, new BigDecimal("12.50")));
        assertThat(read(path(customer, first), Order.class)).isEqualTo(first);
        assertThat(read(orders(customer), Order[].class)).containsExactly(second, first);
    }

    @Test
    void aCustomersRowsAreOnItsShardAloneAndOrderIdsNeverCollide() {
        List<Order> orders = new ArrayList<>();
        for (int i = 0; i < 20; i++) {
            orders.add(place(register().id()));
        }

        assertThat(orders).extracting(Order::id).doesNotHaveDuplicates();
        assertThat(orders)
                .extracting(order -> shards.shardOf(order.customerId()))
                .contains("home", "s1");
        Map.of("home", HOME, "s1", S1).forEach((shard, database) -> {
            List<Long> owned = orders.stream()
                    .map(Order::customerId)
                    .filter(customer -> shards.shardOf(customer).equals(shard))
                    .toList();
            List<Long> stored = JdbcClient.create(database.dataSource())
                    .sql("select distinct customer_id from order_items where customer_id >= ?")
                    .param(orders.getFirst().customerId())
                    .query(Long.class)
                    .list();
            assertThat(stored).containsExactlyInAnyOrderElementsOf(owned);
        });
    }

    @Test
    void onlyItsCustomerSeesOrCancelsAnOrder() {
        long customer = register().id();
        Order order = place(customer);
        long neighbour = register().id();
        while (!shards.shardOf(neighbour).equals(shards.shardOf(customer))) {
            neighbour = register().id();
        }

        http.get().uri(path(neighbour, order)).exchange().expectStatus().isNotFound();
        post(path(neighbour, order) + "/cancel", "").expectStatus().isNotFound();
        assertThat(read(path(customer, order), Order.class).status()).isEqualTo(Order.Status.PLACED);

        post(path(customer, order) + "/cancel", "").expectStatus().isNoContent();
        assertThat(read(path(customer, order), Order.class).status()).isEqualTo(Order.Status.CANCELLED);
    }

    @Test
    void badRequestsAreRefusedAndStoreNothing() {
        String orders = orders(register().id());

        post("/customers", "{\"name\": \" \"}").expectStatus().isBadRequest();
        post(orders(-1), TWO_ITEMS).expectStatus().isNotFound();
        post(orders, "{\"items\": []}").expectStatus().isBadRequest();
        post(orders, TWO_ITEMS.replace("4", "0")).expectStatus().isBadRequest();
        post(orders, TWO_ITEMS.replace("mug", "piano"))
                .expectStatus()
                .isBadRequest()
                .expectBody()
                .jsonPath("$.detail")
                .isEqualTo("There is no product piano");
        assertThat(read(orders, Order[].class)).isEmpty();
    }

    @Test
    void theActuatorShowsTheRingButStartsNoRebalance() {
        assertThat(read("/actuator/ring", String.class)).contains("\"home\"", "\"s1\"");
        post("/actuator/rebalance", "{}").expectStatus().isEqualTo(405);
    }

    private Customer register() {
        return created(post("/customers", "{\"name\": \"Ada\"}"), Customer.class);
    }

    private Order place(long customer) {
        return created(post(orders(customer), TWO_ITEMS), Order.class);
    }

    private static <T> T created(RestTestClient.ResponseSpec response, Class<T> type) {
        return response.expectStatus().isCreated().returnResult(type).getResponseBody();
    }

    private RestTestClient.ResponseSpec post(String path, String json) {
        return http.post()
                .uri(path)
                .contentType(MediaType.APPLICATION_JSON)
                .body(json)
                .exchange();
    }

    private <T> T read(String path, Class<T> type) {
        return http.get()
                .uri(path)
                .exchange()
                .expectStatus()
                .isOk()
                .returnResult(type)
                .getResponseBody();
    }

    private static String orders(long customer) {
        return "/customers/" + customer + "/orders";
    }

    private static String path(long customer, Order order) {
        return orders(customer) + "/" + order.id();
    }
}
