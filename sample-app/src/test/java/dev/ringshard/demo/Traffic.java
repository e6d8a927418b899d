package dev.ringshard.demo;

import dev.ringshard.demo.Shopper.Outcome;
import dev.ringshard.shop.orders.Order;
import dev.ringshard.shop.products.Product;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Runs several shoppers at once, and counts what they see. */
final class Traffic {

    record Totals(long writes, long reads, long staleReads, long errors) {}

    private static final int SHOPPERS = 4;
    // Without it the shoppers would take all of a small machine, and the timings would measure only that.
    private static final int THINKING_MILLIS = 5;
    private static final int ERRORS_SHOWN = 3;

    private final ShopClient shop;
    private final List<Product> products;
    private final Ledger ledger;
    private final ScheduledExecutorService threads = Executors.newScheduledThreadPool(SHOPPERS);
    private final Map<Outcome, Long> counts = new EnumMap<>(Outcome.class);
    private final List<Long> nanos = new ArrayList<>();

    Traffic(ShopClient shop, List<Product> products, Ledger ledger) {
        this.shop = shop;
        this.products = products;
        this.ledger = ledger;
    }

    void start(List<Order> orders) {
        for (int i = 0; i < SHOPPERS; i++) {
            List<Order> own = orders.subList(orders.size() * i / SHOPPERS, orders.size() * (i + 1) / SHOPPERS);
            Shopper shopper = new Shopper(shop, products, ledger, own);
            var _ = threads.scheduleWithFixedDelay(() -> request(shopper), 0, THINKING_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    private void request(Shopper shopper) {
        long began = System.nanoTime();
        try {
            count(shopper.act(), began);
        } catch (RuntimeException e) {
            if (count(Outcome.ERROR, began) <= ERRORS_SHOWN) {
                System.err.println("A request failed: " + e);
            }
        }
    }

    private synchronized long count(Outcome outcome, long began) {
        nanos.add(System.nanoTime() - began);
        notifyAll();
        return counts.merge(outcome, 1L, Long::sum);
    }

    /** Lets this many more requests end, and returns their timings. */
    synchronized Timings await(int requests) throws InterruptedException {
        while (nanos.size() < requests) {
            wait();
        }
        return takeTimings();
    }

    /** Returns the timings of the requests that no earlier call has covered. */
    synchronized Timings takeTimings() {
        Timings timings = Timings.of(nanos);
        nanos.clear();
        return timings;
    }

    /** Returns once every request has its answer, and so its entry in the ledger. */
    void stop() throws InterruptedException {
        threads.shutdown();
        if (!threads.awaitTermination(1, TimeUnit.MINUTES)) {
            throw new IllegalStateException("A request to the shop has not ended after a minute");
        }
    }

    synchronized Totals totals() {
        long stale = counts.getOrDefault(Outcome.STALE_READ, 0L);
        return new Totals(
                counts.getOrDefault(Outcome.WRITE, 0L),
                counts.getOrDefault(Outcome.READ, 0L) + stale,
                stale,
                counts.getOrDefault(Outcome.ERROR, 0L));
    }
}
