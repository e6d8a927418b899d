package dev.ringshard.demo;

import dev.ringshard.Shards;
import dev.ringshard.shop.customers.Customer;
import dev.ringshard.shop.orders.Order;
import dev.ringshard.shop.orders.OrderItem;
import dev.ringshard.shop.products.Product;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.support.TransactionTemplate;

/** Loads order histories through the shop's routing DataSource, one keyed transaction a customer. */
final class Loader {

    private static final int THREADS = 6;

    private final Shards shards;
    private final JdbcClient jdbc;
    private final TransactionTemplate transactions;
    private final List<Product> products;
    private final Ledger ledger;
    private final Instant yesterday =
            Instant.now().truncatedTo(ChronoUnit.SECONDS).minus(1, ChronoUnit.DAYS);

    Loader(RunningShop shop, List<Product> products, Ledger ledger) {
        this.shards = shop.bean(Shards.class);
        this.jdbc = shop.bean(JdbcClient.class);
        this.transactions = shop.bean(TransactionTemplate.class);
        this.products = products;
        this.ledger = ledger;
    }

    List<Order> load(int customers, int ordersEach, Screen screen) {
        List<Long> ids = jdbc.sql("select nextval('customers_id_seq') from generate_series(1, ?)")
                .param(customers)
                .query(Long.class)
                .list();
        ExecutorService threads = Executors.newFixedThreadPool(THREADS);
        try {
            List<CompletableFuture<List<Order>>> histories = ids.stream()
                    .map(id -> CompletableFuture.supplyAsync(() -> loadCustomer(id, ordersEach), threads))
                    .toList();
            List<Order> loaded = new ArrayList<>();
            for (CompletableFuture<List<Order>> history : histories) {
                loaded.addAll(history.join());
                screen.progress(100.0 * loaded.size() / customers / ordersEach, "%,d orders".formatted(loaded.size()));
            }
            return loaded;
        } finally {
            threads.shutdownNow();
        }
    }

    private List<Order> loadCustomer(long id, int count) {
        Customer customer = new Customer(id, "Customer " + id, 1);
        List<Order> orders = shards.call(id, () -> transactions.execute(transaction -> insert(customer, count)));
        ledger.acknowledge(customer);
        orders.forEach(ledger::acknowledge);
        return orders;
    }

    private List<Order> insert(Customer customer, int count) {
        jdbc.sql("insert into customers (id, name, version) values (?, ?, ?)")
                .params(customer.id(), customer.name(), customer.version())
                .update();
        List<Order> orders = jdbc.sql("""
                        insert into orders (customer_id, status, placed_at)
                        select ?, 'PLACED', ? from generate_series(1, ?)
                        returning id""")
                .params(customer.id(), yesterday.atOffset(ZoneOffset.UTC), count)
                .query((row, index) ->
                        new Order(row.getLong(1), customer.id(), Order.Status.PLACED, yesterday, oneItem(customer)))
                .list();
        jdbc.sql("""
                        insert into order_items (customer_id, line, order_id, sku, quantity, unit_price)
                        select ?, 0, * from unnest(?::bigint[], ?::text[], ?::integer[], ?::numeric[])""")
                .param(customer.id())
                .param(orders.stream().mapToLong(Order::id).toArray())
                .param(items(orders).map(OrderItem::sku).toArray(String[]::new))
                .param(items(orders).mapToInt(OrderItem::quantity).toArray())
                .param(items(orders).map(item -> item.unitPrice().toString()).toArray(String[]::new))
                .update();
        return orders;
    }

    private List<OrderItem> oneItem(Customer customer) {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        Product product = products.get(random.nextInt(products.size()));
        return List.of(new OrderItem(customer.id(), product.sku(), random.nextInt(1, 5), product.price()));
    }

    private static Stream<OrderItem> items(List<Order> orders) {
        return orders.stream().flatMap(order -> order.items().stream());
    }
}
