package dev.ringshard.rebalancer.faults;

import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Threads;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.BiPredicate;
import java.util.function.Consumer;

/** One schedule's load: for each application, a teller in autocommit, one at READ COMMITTED and one at REPEATABLE READ. */
final class Traffic implements AutoCloseable {

    static final List<Integer> TRANSACTIONS =
            List.of(Connection.TRANSACTION_READ_COMMITTED, Connection.TRANSACTION_REPEATABLE_READ);

    private static final int LONGEST_REST_MILLIS = 40;
    private static final int ROUND = 3;

    private final List<Application> applications;
    private final Ledger ledger;
    private final Findings findings;
    private final List<CompletableFuture<Void>> tellers = new CopyOnWriteArrayList<>();
    private final List<AtomicLong> successes = new CopyOnWriteArrayList<>();
    private final List<BiPredicate<Application, Integer>> excuses = new CopyOnWriteArrayList<>();
    private final ReadWriteLock calls = new ReentrantReadWriteLock(true);
    private volatile boolean stopped;

    /** Three calls in four go to the {@code moving} accounts. */
    Traffic(List<Application> applications, List<Integer> moving, Ledger ledger, Findings findings, Random random) {
        this.applications = applications;
        this.ledger = ledger;
        this.findings = findings;
        for (Application application : applications) {
            keepBusy(application, Connection.TRANSACTION_NONE, moving, new Random(random.nextLong()));
            TRANSACTIONS.forEach(isolation -> keepBusy(application, isolation, moving, new Random(random.nextLong())));
        }
    }

    private void keepBusy(Application application, int isolation, List<Integer> moving, Random random) {
        AtomicLong succeeded = new AtomicLong();
        successes.add(succeeded);
        add(application, isolation, teller -> {
            while (!stopped) {
                int account = random.nextInt(4) == 0
                        ? random.nextInt(Ledger.ACCOUNTS)
                        : moving.get(random.nextInt(moving.size()));
                calls.readLock().lock();
                try {
                    if (random.nextInt(3) == 0 ? teller.read(account, () -> {}) : teller.post(account, () -> {})) {
                        succeeded.incrementAndGet();
                    }
                } finally {
                    calls.readLock().unlock();
                }
                Pause.sleep(Duration.ofMillis(random.nextInt(LONGEST_REST_MILLIS)));
            }
        });
    }

    /** Adds a teller for each application that keeps counting the accounts across the shards. */
    void startCounting() {
        applications.forEach(application -> add(application, Connection.TRANSACTION_NONE, teller -> {
            while (!stopped) {
                teller.countAccounts();
                Pause.sleep(Duration.ofMillis(LONGEST_REST_MILLIS));
            }
        }));
    }

    /** Gives work to a teller of its own, on a thread of its own. */
    void add(Application application, int isolation, Consumer<Teller> work) {
        Teller teller = new Teller(
                application,
                isolation,
                ledger,
                findings,
                account -> excuses.stream().anyMatch(excuse -> excuse.test(application, account)));
        tellers.add(CompletableFuture.runAsync(
                () -> {
                    try (teller) {
                        work.accept(teller);
                    }
                },
                Threads.named("teller")));
    }

    /** From now on, an application may see errors on an account that this accepts. */
    void excuse(BiPredicate<Application, Integer> excuse) {
        excuses.add(excuse);
    }

    /** Returns once each of the regular tellers has been served a few more times. */
    void awaitRound() {
        List<Long> before = successes.stream().map(AtomicLong::get).toList();
        for (int i = 0; i < before.size(); i++) {
            AtomicLong succeeded = successes.get(i);
            long wanted = before.get(i) + ROUND;
            Waits.until("every teller to be served", () -> succeeded.get() >= wanted);
        }
    }

    /** Runs {@code work} while none of the regular tellers has a call under way. */
    void runBetweenCalls(Runnable work) {
        calls.writeLock().lock();
        try {
            work.run();
        } finally {
            calls.writeLock().unlock();
        }
    }

    /** Stops, and waits for the calls that are under way. */
    void finish() {
        close();
        tellers.forEach(CompletableFuture::join);
    }

    @Override
    public void close() {
        stopped = true;
    }
}
