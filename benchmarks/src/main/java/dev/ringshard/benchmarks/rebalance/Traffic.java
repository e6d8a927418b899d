package dev.ringshard.benchmarks.rebalance;

import dev.ringshard.Shards;
import dev.ringshard.benchmarks.support.Parallel;
import dev.ringshard.benchmarks.support.Shop;
import dev.ringshard.jdbc.Pause;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Purchases at a fixed rate: each is a transaction that updates a random customer and inserts an order. A purchase's
 * latency counts from when it was due, so a stall shows in every purchase that it held up.
 */
final class Traffic {

    private static final int PER_SECOND = 500;
    private static final int THREADS = 16;
    private static final int WARM_UP_STEP = 4000;
    private static final int QUIET_COMPILER_MILLIS = 150;

    /** {@code due} is on the clock of {@link System#nanoTime}. */
    record Purchase(long due, double millis) {}

    private final Shards shards;
    private final JdbcTemplate jdbc;
    private final TransactionTemplate transaction;
    private final Shop shop;
    private final AtomicLong orders;
    private volatile boolean stopped;

    Traffic(ConfigurableApplicationContext application, Shop shop) {
        this.shards = application.getBean(Shards.class);
        this.jdbc = application.getBean(JdbcTemplate.class);
        this.transaction = application.getBean(TransactionTemplate.class);
        this.shop = shop;
        this.orders = new AtomicLong(shop.orders());
    }

    /** Runs at full speed until the pools are full and the compiler has little left to do, as in an application that has been up for long. */
    void warmUp() {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        long compiled;
        do {
            compiled = compiler.getTotalCompilationTime();
            Parallel.each(Collections.nCopies(THREADS, WARM_UP_STEP / THREADS), purchases -> {
                for (int i = 0; i < purchases; i++) {
                    purchase();
                }
            });
            Pause.sleep(Duration.ofMillis(200));
        } while (compiler.getTotalCompilationTime() - compiled > QUIET_COMPILER_MILLIS);
    }

    /** Runs until {@link #stop}. A purchase that fails makes the result fail. */
    CompletableFuture<List<Purchase>> start() {
        long started = System.nanoTime();
        AtomicLong slots = new AtomicLong();
        return CompletableFuture.supplyAsync(() -> Parallel.map(Collections.nCopies(THREADS, slots), next -> {
                    List<Purchase> made = new ArrayList<>();
                    while (!stopped) {
                        long due = started + next.incrementAndGet() * (1_000_000_000 / PER_SECOND);
                        for (long left = due - System.nanoTime(); left > 0; left = due - System.nanoTime()) {
                            LockSupport.parkNanos(left);
                        }
                        purchase();
                        made.add(new Purchase(due, (System.nanoTime() - due) / 1e6));
                    }
                    return made;
                })
                .stream()
                .flatMap(List::stream)
                .toList());
    }

    void stop() {
        stopped = true;
    }

    long purchases() {
        return orders.get() - shop.orders();
    }

    private void purchase() {
        long customer = shop.anyCustomer();
        shards.run(
                customer,
                () -> transaction.executeWithoutResult(status -> {
                    jdbc.update("UPDATE customers SET balance = balance + 1 WHERE id = ?", customer);
                    jdbc.update(
                            "INSERT INTO orders (customer_id, id, total, note) VALUES (?, ?, 1, ?)",
                            customer,
                            orders.incrementAndGet(),
                            Shop.NOTE);
                }));
    }
}
