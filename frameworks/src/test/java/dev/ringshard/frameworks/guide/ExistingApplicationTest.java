package dev.ringshard.frameworks.guide;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.Shards;
import dev.ringshard.frameworks.TestShards;
import dev.ringshard.spring.RingshardProperties;
import dev.ringshard.testkit.Database;
import jakarta.persistence.EntityManager;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.core.io.ClassPathResource;
import org.springframework.http.MediaType;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.web.client.RestClient;
import tools.jackson.databind.JsonNode;

/** Follows the guide, from a database that was filled without Ringshard to two shards. */
@SpringBootTest(
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = "spring.config.additional-location=classpath:guide/")
@DirtiesContext
class ExistingApplicationTest {
    private static final TestShards DATABASES = new TestShards();
    private static final List<Long> CUSTOMERS =
            LongStream.rangeClosed(1, 10).boxed().toList();

    @Autowired
    OrderRepository orders;

    @Autowired
    OrderService service;

    @Autowired
    EntityManager entities;

    @Autowired
    TransactionTemplate transaction;

    @Autowired
    Shards shards;

    @Autowired
    RingshardProperties properties;

    @LocalServerPort
    int port;

    @DynamicPropertySource
    static void useAnExistingDatabase(DynamicPropertyRegistry properties) {
        Database home = DATABASES.get("home");
        Flyway.configure()
                .dataSource(home.dataSource())
                .locations("classpath:guide/migrations")
                .target("1")
                .load()
                .migrate();
        home.execute("""
                INSERT INTO products VALUES (1, 'tea');
                INSERT INTO customers (name) SELECT 'Ada' FROM generate_series(1, 10);
                INSERT INTO orders SELECT nextval('orders_seq'), id, 'new' FROM customers;
                INSERT INTO order_items (order_id, product_id) SELECT id, 1 FROM orders
                """);
        DATABASES.configureHome(properties);
    }

    @Test
    void theApplicationBehavesAlikeOnOneDatabaseAndOnTwo() throws IOException {
        assertThat(CUSTOMERS).map(shards::shardOf).containsOnly("home");
        shop(2);

        addShard();

        assertThat(CUSTOMERS).map(shards::shardOf).containsOnly("home", "s1");
        shop(3);
        DATABASES.audit(List.of("home", "s1"), properties.tables(), shards);
    }

    /** Gives each customer one more order, of one item. */
    private void shop(int expectedOrders) {
        for (long customer : CUSTOMERS) {
            Order order = new Order();
            order.customerId = customer;
            order.add(entities.getReference(Product.class, 1L));
            long id = orders.save(order).id;

            transaction.executeWithoutResult(status -> assertThat(
                            orders.findByIdAndCustomerId(id, customer).orElseThrow().items)
                    .map(item -> item.product.getName())
                    .containsExactly("tea"));
            assertThat(orders.findById(id).orElseThrow().status).isEqualTo("new");
            assertThat(service.itemsBoughtBy(customer)).isEqualTo(expectedOrders);
        }
        service.cancelOrdersOf(CUSTOMERS);
        assertThat(CUSTOMERS)
                .allSatisfy(customer -> assertThat(orders.findByCustomerId(customer))
                        .map(order -> order.status)
                        .hasSize(expectedOrders)
                        .containsOnly("cancelled"));
        assertThat(orders.findByStatus("cancelled")).hasSize(CUSTOMERS.size() * expectedOrders);
    }

    private void addShard() throws IOException {
        RestClient http = RestClient.create("http://127.0.0.1:" + port);
        String requests = new ClassPathResource("guide/add-shard.http").getContentAsString(StandardCharsets.UTF_8);
        List<JsonNode> answers = Pattern.compile("POST (\\S+)\nContent-Type: (\\S+)\n\n(.+)")
                .matcher(requests)
                .results()
                .map(request -> http.post()
                        .uri(request.group(1))
                        .contentType(MediaType.parseMediaType(request.group(2)))
                        .body(request.group(3)
                                .replace(
                                        "jdbc:postgresql://db1/store",
                                        DATABASES.get("s1").url()))
                        .retrieve()
                        .body(JsonNode.class))
                .toList();

        assertThat(answers.get(1).required("moves")).hasSize(1);
        assertThat(answers.get(1).required("problems")).isEmpty();
        String job = "/actuator/rebalance/" + answers.get(2).required("id").asLong();
        await().atMost(Duration.ofMinutes(2))
                .until(
                        () -> http.get()
                                .uri(job)
                                .retrieve()
                                .body(JsonNode.class)
                                .required("state")
                                .asString(),
                        state -> !state.equals("RUNNING"));
        assertThat(http.get().uri(job).retrieve().body(String.class))
                .contains("\"state\":\"DONE\"")
                .doesNotContain("FAILED");
    }
}
