package dev.ringshard.demo;

import dev.ringshard.shop.customers.Customer;
import dev.ringshard.shop.orders.Order;
import dev.ringshard.shop.orders.OrderRequest;
import dev.ringshard.shop.products.Product;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;

/** One thread's requests. Nobody else touches its orders, so it knows exactly what each read must return. */
final class Shopper {

    enum Outcome {
        WRITE,
        READ,
        STALE_READ,
        ERROR
    }

    private final ShopClient shop;
    private final List<Product> products;
    private final Ledger ledger;
    private final List<Order> orders;
    private final List<Integer> written = new ArrayList<>();
    private final Random random = new Random();

    Shopper(ShopClient shop, List<Product> products, Ledger ledger, List<Order> orders) {
        this.shop = shop;
        this.products = products;
        this.ledger = ledger;
        this.orders = new ArrayList<>(orders);
    }

    /** Makes one request. */
    Outcome act() {
        int dice = random.nextInt(100);
        if (dice < 40 && !written.isEmpty()) {
            return read();
        }
        if (dice < 80) {
            place();
        } else if (dice < 95) {
            cancel();
        } else {
            register();
        }
        return Outcome.WRITE;
    }

    // Only a recent write can be missing from a copy, so those are the reads worth making.
    private Outcome read() {
        int age = random.nextInt(Math.min(written.size(), 20));
        Order expected = orders.get(written.get(written.size() - 1 - age));
        Optional<Order> found = shop.find(expected.customerId(), expected.id());
        return found.equals(Optional.of(expected)) ? Outcome.READ : Outcome.STALE_READ;
    }

    private void place() {
        long customerId = orders.get(random.nextInt(orders.size())).customerId();
        List<OrderRequest.Line> lines = Stream.generate(() -> products.get(random.nextInt(products.size())))
                .limit(random.nextInt(1, 4))
                .map(product -> new OrderRequest.Line(product.sku(), random.nextInt(1, 5)))
                .toList();
        orders.add(shop.place(customerId, new OrderRequest(lines)));
        acknowledge(orders.size() - 1);
    }

    private void cancel() {
        int index = random.nextInt(orders.size());
        Order order = orders.get(index);
        shop.cancel(order);
        orders.set(
                index,
                new Order(order.id(), order.customerId(), Order.Status.CANCELLED, order.placedAt(), order.items()));
        acknowledge(index);
    }

    private void register() {
        Customer customer = shop.register("Visitor " + random.nextInt(1_000_000));
        ledger.acknowledge(customer);
    }

    private void acknowledge(int index) {
        ledger.acknowledge(orders.get(index));
        written.add(index);
    }
}
