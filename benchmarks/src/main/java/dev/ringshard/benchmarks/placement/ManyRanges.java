package dev.ringshard.benchmarks.placement;

import static java.util.Objects.requireNonNull;

import dev.ringshard.Shards;
import dev.ringshard.benchmarks.support.Application;
import dev.ringshard.benchmarks.support.Jobs;
import dev.ringshard.benchmarks.support.Options;
import dev.ringshard.benchmarks.support.Sample;
import dev.ringshard.benchmarks.support.Shop;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ring;
import dev.ringshard.router.Key;
import dev.ringshard.router.TrafficSampler;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;

/** Times everything that handles ranges, on a ring with few and on one with many. */
public final class ManyRanges {

    private static final int SHARDS = 4;
    private static final int CALLS = 5000;
    /** Fewer than fill a sample. */
    private static final int SAMPLED = 4000;

    private static final Shop SHOP = new Shop(10_000, 50_000);

    private final List<Integer> counts;
    private final Map<String, String> rows = new LinkedHashMap<>();

    public ManyRanges(Options options) {
        counts = options.numbers("ranges", "4,16384");
        options.requireNoOthers();
    }

    public void run() {
        try (PostgresCluster servers = PostgresCluster.builder()
                .servers(1)
                .setting("synchronous_commit", "off")
                .start()) {
            IntConsumer onNewShards = ranges -> measure(
                    ranges,
                    Stream.generate(servers.server(0)::createDatabase)
                            .limit(SHARDS)
                            .toList());
            onNewShards.accept(SHARDS); // Or the first column would be a cold JVM's.
            rows.clear();
            counts.forEach(onNewShards::accept);
        }
        System.out.println(
                "| ranges |" + counts.stream().map(count -> " " + count + " |").collect(Collectors.joining()));
        System.out.println("|---|" + "---|".repeat(counts.size()));
        rows.forEach((label, cells) -> System.out.println("| " + label + " |" + cells));
    }

    private void measure(int ranges, List<Database> shards) {
        shards.forEach(shard ->
                shard.execute(Shop.TABLES + "; ALTER TABLE customers ADD code uuid UNIQUE DEFAULT gen_random_uuid()"));
        Connector connector;
        try (ConfigurableApplicationContext founder = Application.start(shards)) {
            connector = founder.getBean(Connector.class);
            Jobs.stripe(connector, ranges, SHARDS);
        }
        Ring ring = Application.state(connector).ring();
        for (int i = 0; i < SHARDS; i++) {
            SHOP.load(shards.get(i), Shop.inRanges(ring.rangesOf(Application.shardName(i)), "key"));
        }
        try (ConfigurableApplicationContext application = Application.start(shards);
                Session home = connector.openHome()) {
            Shards keys = application.getBean(Shards.class);
            JdbcTemplate jdbc = application.getBean(JdbcTemplate.class);
            Long[] ids = new SplittableRandom(1)
                    .longs(CALLS, 1, SHOP.customers())
                    .boxed()
                    .toArray(Long[]::new);
            time(
                    "key to shard, ns",
                    1e-9 * CALLS,
                    4000,
                    () -> Arrays.stream(ids).forEach(keys::shardOf));
            timeSampler(ids);
            String loop =
                    "DO $$ DECLARE r text; BEGIN FOR i IN 1.." + CALLS + " LOOP r := ringshard.%s; END LOOP; END $$";
            time(
                    "the guard's test of a settled row, µs",
                    1e-6 * CALLS,
                    6,
                    () -> home.execute(loop.formatted("settled(hashint4(i))")));
            time(
                    "entering the gate, µs",
                    1e-6 * CALLS,
                    4,
                    () -> home.execute(loop.formatted("enter(hashint4(i), NULL)")));
            UUID code = UUID.fromString(
                    home.strings("SELECT code FROM customers LIMIT 1").getFirst());
            String byCode = "SELECT name FROM customers WHERE code = ?";
            time("a row by a unique column, ms", 1e-3, 100, () -> jdbc.queryForList(byCode, code));
            time("the same if there is none, ms", 1e-3, 100, () -> jdbc.queryForList(byCode, UUID.randomUUID()));
            time("a lease renewal's look at the catalog, ms", 1e-3, 200, () -> new Catalog(home).revision());
            time("reading a changed catalog, ms", 1e-3, 40, () -> new Catalog(home).read());
            timeFanOuts(jdbc, "");
            AtomicBoolean timed = new AtomicBoolean();
            Jobs.run(connector, Jobs.stripes(ranges, SHARDS, 1), (move, milestone) -> {
                if (milestone == Milestone.PUBLISHED && !timed.getAndSet(true)) {
                    timeFanOuts(jdbc, " during a job");
                }
            });
            underWrites(keys, jdbc, () -> Jobs.run(connector, Jobs.stripes(ranges, SHARDS, 2)));
        }
    }

    private void timeSampler(Long[] ids) {
        List<Key.Token> tokens = Arrays.stream(ids)
                .limit(SAMPLED)
                .map(id -> new Key.Token(KeyFamily.INTEGER.token(id), id))
                .toList();
        TrafficSampler busy = new TrafficSampler();
        time("the sampler under heavy traffic, ns", 1e-9 * SAMPLED, 4000, () -> tokens.forEach(busy::count));
        time(
                "the sampler while it keeps every key, ns",
                1e-9 * SAMPLED,
                2000,
                () -> tokens.forEach(new TrafficSampler()::count));
    }

    private void timeFanOuts(JdbcTemplate jdbc, String when) {
        time(
                "10 keys across shards" + when + ", ms",
                1e-3,
                600,
                () -> jdbc.queryForList("SELECT name FROM customers WHERE id IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10)"));
        time("a count across shards" + when + ", ms", 1e-3, 300, () -> {
            if (!Objects.equals(
                    jdbc.queryForObject("SELECT count(*) FROM customers", Long.class), (long) SHOP.customers())) {
                throw new IllegalStateException("The count is wrong");
            }
        });
    }

    /** The job passes each shard's ranges on to the next, so the whole ring moves. */
    private void underWrites(Shards keys, JdbcTemplate jdbc, Supplier<Job> restripe) {
        CompletableFuture<Job> running = CompletableFuture.supplyAsync(restripe);
        List<Double> millis = new ArrayList<>();
        while (!running.isDone()) {
            long customer = SHOP.anyCustomer();
            long started = System.nanoTime();
            keys.run(customer, () -> jdbc.update("UPDATE customers SET balance = balance + 1 WHERE id = ?", customer));
            millis.add((System.nanoTime() - started) / 1e6);
            Pause.sleep(Duration.ofMillis(2));
        }
        Job job = running.join();
        add(
                "a job of " + job.moves().size() + " moves, s",
                Duration.between(job.startedAt(), job.endedAt()).toMillis() / 1e3);
        add(
                "its median hand-over, ms",
                Sample.of(job.moves(), move -> requireNonNull(move.pauseMillis()))
                        .median());
        add("its longest, ms", job.longestPauseMillis());
        add("the median write meanwhile, ms", Sample.of(millis, each -> each).median());
        add("the slowest, ms", Collections.max(millis));
    }

    /** Takes the median of the second half of the runs. */
    private void time(String label, double unitSeconds, int runs, Runnable work) {
        List<Long> nanos = new ArrayList<>();
        for (int run = 0; run < runs; run++) {
            long started = System.nanoTime();
            work.run();
            nanos.add(System.nanoTime() - started);
        }
        add(
                label,
                Sample.of(nanos.subList(runs / 2, runs), each -> (double) each).median() / 1e9 / unitSeconds);
    }

    private void add(String label, double value) {
        rows.merge(label, String.format(Locale.ROOT, " %.2f |", value), String::concat);
    }
}
