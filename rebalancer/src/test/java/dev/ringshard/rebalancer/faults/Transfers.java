package dev.ringshard.rebalancer.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.rebalancer.job.Job;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Two {@link TransferMain}s and a rebalancer on a {@link Rig}. Each round starts a job and strikes in the middle of it. */
final class Transfers implements AutoCloseable {

    enum Blow {
        KILL_APPLICATION,
        FREEZE_APPLICATION,
        CRASH_SHARD,
        CRASH_HOME,
        KILL_REBALANCER
    }

    private static final long AMOUNTS_PER_PROCESS = 10_000_000;
    private static final Duration RESOLVED_WITHIN = Duration.ofSeconds(30);

    private final Rig rig = new Rig();
    private final Random random;
    private final List<Child> applications = new ArrayList<>();
    private final Map<Long, String> outcomes = new HashMap<>();
    private final long total;
    private int processes;
    private int leftInDoubt;
    private Duration longestInDoubt = Duration.ZERO;

    Transfers(long seed) throws IOException {
        random = new Random(seed);
        total = rig.home().number("SELECT sum(balance) FROM accounts");
        List<Child> starting = List.of(start(), start());
        rig.addRebalancer();
        starting.forEach(this::setToWork);
        rig.addShards();
        rig.arrange(new Layout(List.of(2, 3, 3)));
    }

    /** Each blow lands on a commit that is under way, if it can hit one. */
    void round(List<Blow> blows) {
        Layout layout;
        do {
            layout = Layout.of(rig.state().ring()).next(random);
        } while (layout.eighths().contains(8));
        rig.setWeights(layout);
        Job job = rig.cluster.jobs.start(null, null);
        awaitTraffic();
        List<Child> frozen = new ArrayList<>();
        for (Blow blow : blows) {
            Child victim = applications.get(random.nextInt(applications.size()));
            Proxy.Stop stop = stopACommit(victim);
            switch (blow) {
                case KILL_APPLICATION -> kill(victim);
                case FREEZE_APPLICATION -> {
                    victim.freeze();
                    frozen.add(victim);
                }
                case CRASH_SHARD -> crash(Layout.SHARDS.get(1 + random.nextInt(2)));
                case CRASH_HOME -> crash(Layout.SHARDS.getFirst());
                case KILL_REBALANCER -> {
                    rig.rebalancers.remove(0).close();
                    rig.addRebalancer();
                    rig.rebalancers.getFirst().tell("go");
                }
            }
            stop.go().complete(null);
        }
        // Only now, since an instance cannot start while home is down.
        Child replacement = applications.size() < 2 ? start() : null;
        awaitResolved();
        frozen.forEach(Child::wake);
        if (replacement != null) {
            setToWork(replacement);
        }
        Job ended = rig.cluster.awaitEnd(job);
        assertThat(ended.state()).as("%s", ended).isEqualTo(Job.State.DONE);
    }

    /** Kills the applications, so that the rebalancer alone resolves what they leave, and then reads the shards. */
    void audit() {
        List.copyOf(applications).forEach(this::kill);
        await().atMost(RESOLVED_WITHIN).until(() -> prepared().isEmpty());

        assertThat(everywhere("SELECT balance FROM accounts")).hasSize(Ledger.ACCOUNTS);
        assertThat(everywhere("SELECT balance FROM accounts").stream()
                        .mapToLong(Long::parseLong)
                        .sum())
                .isEqualTo(total);
        assertThat(
                        everywhere(
                                "SELECT id FROM accounts a WHERE balance <> (SELECT sum(amount) FROM entries WHERE account_id = a.id)"))
                .isEmpty();
        Map<Long, Long> halves =
                everywhere("SELECT abs(amount) FROM entries WHERE abs(amount) > " + AMOUNTS_PER_PROCESS).stream()
                        .collect(Collectors.groupingBy(Long::parseLong, Collectors.counting()));
        assertThat(halves.values()).containsOnly(2L);
        assertThat(outcomes.values()).contains("ok 2").doesNotContain("stale");
        outcomes.forEach((amount, outcome) -> {
            // The outcome of a commit on one shard is as unknown as ever if its connection breaks.
            if (!outcome.matches("08...|57P..|none")) {
                assertThat(halves.containsKey(amount))
                        .as("transfer %d, whose outcome was %s", amount, outcome)
                        .isEqualTo(outcome.startsWith("ok") || outcome.equals("RS005"));
            }
        });
        rig.cluster.assertNoCopies();
        System.out.printf(
                "Transfers: %d stored, %d prepared transactions waited for, the longest for %d ms, outcomes %s%n",
                halves.size(),
                leftInDoubt,
                longestInDoubt.toMillis(),
                outcomes.values().stream()
                        .collect(Collectors.groupingBy(each -> each, TreeMap::new, Collectors.counting())));
    }

    private Proxy.Stop stopACommit(Child application) {
        List<String> owners = Layout.SHARDS.stream()
                .skip(1)
                .filter(rig.state().ring().rangesByShard()::containsKey)
                .toList();
        // Either way, the transaction is prepared on that shard when the blow lands.
        boolean early = random.nextBoolean();
        Proxy.Stop stop = application.proxy.stopNext(
                owners.get(random.nextInt(owners.size())), early ? "PREPARE TRANSACTION" : "COMMIT PREPARED", early);
        // Its tellers may all be waiting for the rows of an earlier blow.
        stop.reached().completeOnTimeout(null, 1, TimeUnit.SECONDS).join();
        return stop;
    }

    private void awaitTraffic() {
        int wanted = outcomes.size() + 10 + random.nextInt(100);
        Waits.until("more transfers", () -> {
            applications.forEach(this::listenTo);
            return outcomes.size() >= wanted;
        });
    }

    private void awaitResolved() {
        long started = System.nanoTime();
        List<String> left = prepared();
        leftInDoubt += left.size();
        await().atMost(RESOLVED_WITHIN).until(() -> prepared().stream().noneMatch(left::contains));
        Duration took = Duration.ofNanos(System.nanoTime() - started);
        longestInDoubt = took.compareTo(longestInDoubt) > 0 ? took : longestInDoubt;
    }

    private List<String> prepared() {
        return everywhere("SELECT gid FROM pg_prepared_xacts");
    }

    private List<String> everywhere(String query) {
        return Layout.SHARDS.stream()
                .flatMap(shard -> rig.session(shard).strings(query).stream())
                .toList();
    }

    private Child start() {
        return rig.start(TransferMain.class, "application");
    }

    private void setToWork(Child application) {
        application.await("started");
        application.tell("go " + ++processes * AMOUNTS_PER_PROCESS);
        applications.add(application);
    }

    private void kill(Child application) {
        application.close();
        applications.remove(application);
        listenTo(application);
    }

    private void crash(String shard) {
        rig.crash(shard);
        rig.server(shard).restart();
    }

    private void listenTo(Child application) {
        for (String line; (line = application.said.poll()) != null; ) {
            String[] words = line.split(" ", 2);
            outcomes.put(Long.parseLong(words[0]), words[1]);
        }
    }

    @Override
    public void close() throws Exception {
        rig.close();
    }
}
