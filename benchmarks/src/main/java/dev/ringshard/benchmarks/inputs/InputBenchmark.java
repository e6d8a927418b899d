package dev.ringshard.benchmarks.inputs;

import dev.ringshard.benchmarks.race.Connections;
import dev.ringshard.benchmarks.race.Contenders;
import dev.ringshard.benchmarks.race.Race;
import dev.ringshard.benchmarks.race.Results;
import dev.ringshard.benchmarks.support.Options;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.router.Router;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import javax.sql.DataSource;

/** Times each kind of input on a cluster of its own. */
public final class InputBenchmark {
    private enum Input {
        UUID_KEYS,
        LONG_TEXT_KEYS,
        WIDE_ROWS,
        MANY_TABLES,
        MANY_SHARDS,
        MANY_THREADS,
        TWO_PHASE,
        CHECKED_PATH,
        MILLION_ROWS
    }

    private final List<Input> inputs;
    private final int rounds;
    private final Duration burst;

    public InputBenchmark(Options options) {
        inputs = options.choices("inputs", Input.class);
        rounds = options.number("rounds", 20);
        burst = Duration.ofMillis(options.number("millis", 50));
        options.requireNoOthers();
    }

    public void run() {
        Results.printHeading(false);
        for (Input input : inputs) {
            Items items = switch (input) {
                case UUID_KEYS -> new Items(KeyFamily.UUID, 1, 1, 20_000);
                case LONG_TEXT_KEYS -> new Items(KeyFamily.TEXT, 1, 1, 20_000);
                case WIDE_ROWS -> new Items(KeyFamily.INTEGER, 1, 60, 20_000);
                case MANY_TABLES -> new Items(KeyFamily.INTEGER, 200, 1, 400);
                case MILLION_ROWS -> new Items(KeyFamily.INTEGER, 1, 2, 1_000_000);
                default -> new Items(KeyFamily.INTEGER, 1, 1, 20_000);
            };
            int shards = input == Input.MANY_SHARDS ? 64 : Contenders.SERVERS;
            try (Contenders contenders = new Contenders(items, shards, shards)) {
                measure(input, contenders, new ItemWork(items, contenders));
            }
        }
    }

    private void measure(Input input, Contenders contenders, ItemWork work) {
        String name = Options.label(input);
        List<Race> both = List.of(work.select(name), work.insert(name));
        switch (input) {
            case MANY_THREADS -> run(both, 200, Math.max(1, rounds / 2), burst.multipliedBy(5));
            case MANY_TABLES, MANY_SHARDS ->
                both.forEach(race -> {
                    race.warmUpServers(4, Duration.ofSeconds(4));
                    run(List.of(race), 4, rounds, burst);
                });
            case TWO_PHASE -> run(List.of(work.twoPhase(name)), 4, rounds, burst.multipliedBy(2));
            case MILLION_ROWS -> {
                run(List.of(work.scan(name)), 1, Math.max(1, rounds / 4), burst);
                printHeapOfScan(contenders.bean(DataSource.class));
            }
            case CHECKED_PATH ->
                Connections.use(contenders.home().dataSource(), home -> {
                    home.setAutoCommit(false);
                    try (Statement statement = home.createStatement()) {
                        statement.execute("LOCK ringshard.lease");
                    }
                    while (contenders.bean(Router.class).view().isLeased()) {
                        Pause.sleep(Duration.ofMillis(100));
                    }
                    run(both, 4, rounds, burst);
                });
            default -> run(both, 4, rounds, burst);
        }
    }

    private static void run(List<Race> races, int threads, int rounds, Duration burst) {
        races.forEach(Race::warmUp);
        races.forEach(race -> race.run(threads, rounds, burst));
    }

    private static void printHeapOfScan(DataSource routing) {
        Connections.use(routing, connection -> {
            long before = heapInUse();
            long most = before;
            long rows = 0;
            try (Statement statement = connection.createStatement()) {
                for (ResultSet row = statement.executeQuery("SELECT * FROM items0 ORDER BY id"); row.next(); rows++) {
                    most = rows % 100_000 == 0 ? Math.max(most, heapInUse()) : most;
                }
            }
            System.out.printf(
                    Locale.ROOT,
                    "%nA sorted scan of %d rows held at most %.1f MB of heap.%n",
                    rows,
                    (most - before) / 1e6);
        });
    }

    private static long heapInUse() {
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        for (int i = 0; i < 4; i++) {
            memory.gc(); // The serial collector compacts everything only every fourth time.
        }
        return memory.getHeapMemoryUsage().getUsed();
    }
}
