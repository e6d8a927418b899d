package dev.ringshard.demo;

import dev.ringshard.demo.ActuatorClient.Job;
import dev.ringshard.demo.ActuatorClient.Ring;
import dev.ringshard.shop.orders.Order;
import dev.ringshard.shop.products.Product;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Grows the shop from three shards to four under traffic, then checks the shards themselves. */
public final class Demo {

    private static final int CUSTOMERS = 5_000;
    private static final int ORDERS_EACH = 40;
    private static final int WARM_UP_REQUESTS = 1_500;
    private static final int QUIET_REQUESTS = 500;
    private static final Duration MOVE_TIMEOUT = Duration.ofMinutes(5);
    private static final List<String> FIRST_SHARDS = List.of("home", "s1", "s2");
    private static final String NEW_SHARD = "s3";

    private final Screen screen = new Screen();
    private final Ledger ledger = new Ledger();
    private final Map<String, Database> shards = new LinkedHashMap<>();

    private Demo() {}

    public static void main(String[] args) throws InterruptedException {
        // If Maven is killed, nobody is left to stop this JVM.
        ProcessHandle.current().parent().ifPresent(maven -> {
            var _ = maven.onExit().thenRun(() -> System.exit(1));
        });
        System.exit(new Demo().run(Boolean.getBoolean("demo.exit")) ? 0 : 1);
    }

    private boolean run(boolean exit) throws InterruptedException {
        screen.step("Starting four PostgreSQL servers, with fsync on: three shards and a spare");
        try (PostgresCluster cluster = PostgresCluster.builder()
                .servers(FIRST_SHARDS.size() + 1)
                .embedded()
                .start()) {
            for (String name : FIRST_SHARDS) {
                shards.put(name, cluster.server(shards.size()).createDatabase("shop"));
            }
            Database spare = cluster.server(shards.size()).createDatabase("shop");

            screen.step("Starting the shop");
            try (RunningShop shop = RunningShop.on(shards)) {
                screen.step("Watch it on the dashboard: " + shop.url() + "/ringshard");
                Report report = grow(shop, spare);
                screen.print(report.text());
                if (!exit) {
                    stayUp(shop);
                }
                return report.passed();
            }
        }
    }

    private Report grow(RunningShop shop, Database spare) throws InterruptedException {
        ShopClient client = new ShopClient(shop.http());
        ActuatorClient actuator = new ActuatorClient(shop.http());
        List<Product> products = client.products();

        screen.step("Loading %,d orders of %,d customers".formatted(CUSTOMERS * ORDERS_EACH, CUSTOMERS));
        List<Order> loaded = new Loader(shop, products, ledger).load(CUSTOMERS, ORDERS_EACH, screen);
        Census before = Census.of(actuator.ring(), shards);

        screen.step("Starting traffic: new customers, new orders, cancellations and reads");
        Traffic traffic = new Traffic(client, products, ledger);
        Job job;
        Timings usual;
        Timings moving;
        try {
            traffic.start(loaded);
            // The first requests are slow for the JVM's own reasons, and would flatter the move.
            traffic.await(WARM_UP_REQUESTS);
            usual = traffic.await(QUIET_REQUESTS);

            screen.step("Adding a shard: POST /actuator/shards/" + NEW_SHARD + ", POST /actuator/rebalance");
            shards.put(NEW_SHARD, spare);
            actuator.addShard(NEW_SHARD, spare.url());
            job = follow(actuator, actuator.rebalance());
            moving = traffic.takeTimings();
            traffic.await(QUIET_REQUESTS);
        } finally {
            traffic.stop();
        }

        screen.step("Checking every acknowledged write on the shards themselves");
        Ring ring = actuator.ring();
        return new Report(
                before, Census.of(ring, shards), job, usual, moving, traffic.totals(), Audit.of(ledger, ring, shards));
    }

    private Job follow(ActuatorClient actuator, Job started) throws InterruptedException {
        long began = System.nanoTime();
        Job job = started;
        while (!job.hasEnded() && System.nanoTime() - began < MOVE_TIMEOUT.toNanos()) {
            Thread.sleep(100);
            job = actuator.job(job.id());
            String waiting = job.waitingFor() == null ? "" : ", waiting for " + job.waitingFor();
            screen.progress(job.percent(), "%,d rows copied%s".formatted(job.rowsCopied(), waiting));
        }
        return job;
    }

    private void stayUp(RunningShop shop) throws InterruptedException {
        screen.print("""
                The shop stays up until you press Ctrl-C, which deletes its data.
                Its dashboard is at %1$s/ringshard
                From a terminal, try:

                  curl %1$s/customers/42/orders
                  curl %1$s/actuator/ring/42
                  curl %1$s/actuator/shards
                  curl %1$s/actuator/rebalance
                """.formatted(shop.url()));
        Thread.currentThread().join();
    }
}
