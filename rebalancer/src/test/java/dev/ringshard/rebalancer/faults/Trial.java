package dev.ringshard.rebalancer.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Moves;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.rebalancer.plan.Planner;
import dev.ringshard.ring.Ring;
import dev.ringshard.ring.Transfer;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.awaitility.core.ConditionTimeoutException;

/** Runs one schedule: starts its job under load, strikes when a move stands at the milestone, and audits the shards. */
final class Trial {

    private static final Set<Milestone> PASSED_TWICE_BY_A_MOVE =
            EnumSet.of(Milestone.COPYING, Milestone.TABLE_COPIED, Milestone.DRAIN_APPLIED, Milestone.CLEANING);
    private static final Set<Milestone> BEHIND_CLOSED_GATE = EnumSet.of(Milestone.GATE_CLOSED, Milestone.LAST_DRAINED);

    /** HikariCP lends a connection that was used within 500 ms without testing it, so one that was hit can fail that late. */
    private static final Duration POOL_TRUST = Duration.ofMillis(600);

    private final Rig rig;
    private final Schedule schedule;
    private final Findings findings;
    private final Random random;
    private final Application victim;
    private final Ring ringBefore;
    private final List<Transfer> transfers;
    private final Traffic traffic;
    private long job;
    private Child leader;
    private Move move;
    private long healedAt = System.nanoTime() - POOL_TRUST.toNanos();

    Trial(Rig rig, Schedule schedule, Findings findings) {
        this.rig = rig;
        this.schedule = schedule;
        this.findings = findings;
        random = new Random(schedule.choices());
        victim = pick(rig.applications);
        if (schedule.fault() == Fault.PG_DUMP) {
            Dump.assumeInstalledFor(rig.home());
        }
        rig.arrange(schedule.before());
        rig.setWeights(schedule.after());
        ringBefore = rig.state().ring();
        transfers = Planner.transfers(rig.state());
        traffic = new Traffic(rig.applications, accountsOf(transfers), rig.ledger, findings, random);
    }

    /** Returns false if the job passed the milestone unseen, as it can when the lead changes by itself. */
    boolean run() {
        boolean struck;
        try (traffic) {
            struck = startAndStop();
            if (struck) {
                strike();
            }
            rig.rebalancers.forEach(rebalancer -> rebalancer.tell("go"));
            awaitEnd();
            Waits.until(
                    "the pools to doubt their connections", () -> System.nanoTime() - healedAt > POOL_TRUST.toNanos());
            traffic.awaitRound();
            traffic.finish();
        }
        new Audit(rig, findings).run();
        checkOutcome();
        return struck;
    }

    private boolean startAndStop() {
        boolean twice = transfers.size() > 1 || PASSED_TWICE_BY_A_MOVE.contains(schedule.milestone());
        int passes = twice ? 1 + random.nextInt(2) : 1;
        for (Child rebalancer : rig.rebalancers) {
            rebalancer.said.clear();
            rebalancer.tell("stop " + schedule.milestone() + " " + passes);
            rebalancer.await("armed");
        }
        job = rig.cluster.jobs.start(null, null).id();
        Waits.until("a move to reach the milestone", () -> stopped().isPresent() || hasEnded());
        if (stopped().isEmpty()) {
            return false;
        }
        leader = stopped().get();
        rig.rebalancers.stream().filter(other -> !other.equals(leader)).forEach(other -> other.tell("go"));
        String id = leader.await("reached");
        move = moves().stream()
                .filter(each -> each.id().toString().equals(id))
                .findFirst()
                .orElseThrow();
        return true;
    }

    private Optional<Child> stopped() {
        return rig.rebalancers.stream().filter(each -> !each.said.isEmpty()).findFirst();
    }

    private void strike() {
        switch (schedule.fault()) {
            case KILL_REBALANCER -> killRebalancer();
            case FREEZE_REBALANCER -> freezeRebalancer();
            case FREEZE_APPLICATION ->
                whileApplicationIsFrozen(() -> {
                    leader.tell("go");
                    awaitEndDespiteVictim();
                });
            case CRASH_SOURCE -> crash(move.source());
            case CRASH_TARGET -> crash(move.target());
            case CRASH_HOME -> crash(Connector.HOME);
            case CUT_CONNECTIONS -> cut(pick(List.of(move.source(), move.target(), Connector.HOME)));
            case CUT_DURING_COMMIT -> cutCommit(Duration.ZERO);
            case CUT_AND_DELAY_COMMIT -> cutCommit(Duration.ofMillis(100 + random.nextInt(700)));
            case CANCEL -> cancel();
            case LONG_TRANSACTION -> holdTransaction();
            case PG_DUMP -> dump();
            case AWAY_AND_BACK -> awayAndBack();
            case COPY_SERVER -> runServerFault(ServerFaults::startProcessesOnCopy);
            case RESTORE_SERVER -> runServerFault(ServerFaults::restoreBackupAndRecover);
            case PROMOTE_LAGGING_STANDBY -> runServerFault(ServerFaults::promoteLaggingStandby);
            case HANG_SERVER -> runServerFault(ServerFaults::hang);
        }
    }

    private void runServerFault(Consumer<ServerFaults> fault) {
        ServerFaults faults = new ServerFaults(this, rig, findings, getShardInRole());
        fault.accept(faults);
        awaitEnd();
        faults.verifyRecovery();
        healedAt = System.nanoTime();
    }

    private String getShardInRole() {
        return switch (schedule.role()) {
            case SOURCE -> move.source();
            case TARGET -> move.target();
            case HOME -> Connector.HOME;
        };
    }

    Traffic getTraffic() {
        return traffic;
    }

    void releaseLeader() {
        leader.tell("go");
    }

    long getJobId() {
        return job;
    }

    Ring getRingBefore() {
        return ringBefore;
    }

    private void killRebalancer() {
        leader.close();
        rig.rebalancers.remove(leader);
        rig.addRebalancer();
    }

    /** It wakes either into its successor's work, or after that. */
    private void freezeRebalancer() {
        long epoch = rig.epoch();
        leader.freeze();
        leader.tell("go");
        Waits.until("another rebalancer to take over", () -> rig.epoch() > epoch || hasEnded());
        if (random.nextBoolean()) {
            awaitEnd();
        }
        leader.wake();
    }

    /** The victim freezes between two reads of a moving account, which the other application goes on posting to. */
    private void whileApplicationIsFrozen(Runnable work) {
        CompletableFuture<Void> woken = new CompletableFuture<>();
        CountDownLatch halfway = new CountDownLatch(Traffic.TRANSACTIONS.size());
        for (int isolation : Traffic.TRANSACTIONS) {
            int account = pick(accountsOf(List.of(move.transfer())));
            traffic.add(victim, isolation, teller -> {
                teller.read(account, () -> {
                    halfway.countDown();
                    woken.join();
                });
                halfway.countDown();
            });
        }
        awaitUnlessGateIsClosed(halfway);
        victim.process().freeze();
        long frozenAt = System.nanoTime();
        work.run();
        awaitLeaseSince(frozenAt);
        victim.process().wake();
        woken.complete(null);
    }

    /** A frozen transaction holds the move up like any long one. As an operator would, this ends one that the job names. */
    private void awaitEndDespiteVictim() {
        awaitEnd(() -> {
            String waitingFor = waitingFor();
            for (String shard : waitingFor.isEmpty() ? List.<String>of() : Layout.SHARDS) {
                for (String pid : rig.session(shard)
                        .strings(
                                "SELECT pid FROM pg_stat_activity WHERE application_name = ? AND ? ~ ('\\mpid ' || pid || '\\M')",
                                victim.process().name,
                                waitingFor)) {
                    excuseVictimOn(shard);
                    rig.session(shard).call("SELECT pg_terminate_backend(?::int)", pid);
                }
            }
        });
    }

    private void awayAndBack() {
        whileApplicationIsFrozen(() -> {
            leader.freeze();
            leader.tell("go");
            awaitEndDespiteVictim();
            assertThat(Layout.of(rig.state().ring()))
                    .as("the layout after %s", job())
                    .isEqualTo(schedule.after());
            job = rig.home().transaction("", this::planTheWayBack);
            awaitEndDespiteVictim();
            leader.wake();
        });
    }

    /** The placement would choose which ranges return. These are exactly those that left. */
    private long planTheWayBack() {
        Session home = rig.home();
        long back = home.number("INSERT INTO ringshard.job (placement) VALUES ('balanced') RETURNING id");
        long version = new Catalog(home).ring().version();
        transfers.forEach(away -> new Moves(home).plan(back, reverse(away), version));
        home.execute("NOTIFY " + Catalog.CHANNEL);
        return back;
    }

    private static Transfer reverse(Transfer away) {
        return new Transfer(/* source= */ away.target(), /* target= */ away.source(), away.ranges());
    }

    /** The server comes back at once, or half the time for home, only after every lease has run out. */
    private void crash(String shard) {
        traffic.excuse((application, account) -> isOn(shard, account));
        rig.crash(shard);
        long crashedAt = System.nanoTime();
        leader.tell("go");
        if (shard.equals(Connector.HOME) && random.nextBoolean()) {
            awaitLeaseSince(crashedAt);
        }
        rig.server(shard).restart();
        // A pool doubles its wait between tries, so it may take as long again to see that the server is back.
        long downtime = System.nanoTime() - crashedAt;
        healedAt = System.nanoTime() + downtime;
    }

    private void cut(String shard) {
        excuseVictimOn(shard);
        leader.proxy.cut(shard);
        victim.process().proxy.cut(shard);
        healedAt = System.nanoTime();
    }

    private void cutCommit(Duration delay) {
        Set<String> ends = Set.of(move.source(), move.target());
        ends.forEach(this::excuseVictimOn);
        CompletableFuture<Void> both = CompletableFuture.allOf(
                leader.proxy.cutNextCommit(Set.copyOf(Layout.SHARDS), delay),
                victim.process().proxy.cutNextCommit(ends, delay));
        leader.tell("go");
        Waits.until("a COMMIT of the leader's and one of the application's to be cut", both::isDone);
    }

    /** The move either races the cancellation, or goes on only after its undoing has begun. */
    private void cancel() {
        long epoch = rig.epoch();
        rig.cluster.jobs.cancel(job);
        if (random.nextBoolean()) {
            Waits.until("the leader to act on the cancellation", () -> rig.epoch() > epoch || hasEnded());
        }
    }

    /** The transaction has written a moving account. All other traffic must flow while the job waits for it. */
    private void holdTransaction() {
        CompletableFuture<Void> released = new CompletableFuture<>();
        CountDownLatch written = new CountDownLatch(1);
        List<Integer> accounts = accountsOf(List.of(move.transfer()));
        traffic.add(victim, pick(Traffic.TRANSACTIONS), teller -> {
            for (int i = 0; written.getCount() > 0; i++) {
                teller.post(accounts.get(i % accounts.size()), () -> {
                    written.countDown();
                    released.join();
                });
            }
        });
        awaitUnlessGateIsClosed(written);
        leader.tell("go");
        Waits.until(
                "the job to end, or to say what it waits for",
                () -> written.getCount() == 0 && (hasEnded() || !waitingFor().isEmpty()));
        traffic.awaitRound();
        released.complete(null);
    }

    /** The job must end while both dumps run. Only an empty target's indexes, which are built anew, may wait for one. */
    private void dump() {
        try (Dump source = new Dump(rig.databases.get(move.source()));
                Dump target = new Dump(rig.databases.get(move.target()))) {
            leader.tell("go");
            if (schedule.before().weightOf(move.target()) == 0) {
                Waits.until(
                        "the job to end, or to name the dump",
                        () -> hasEnded() || waitingFor().contains("pg_dump"));
            } else {
                awaitEnd();
            }
            target.finish();
            awaitEnd();
            source.finish();
        }
    }

    private void checkOutcome() {
        Job ended = job();
        if (schedule.fault() == Fault.CANCEL && ended.state() == Job.State.CANCELLED) {
            if (schedule.milestone().compareTo(Milestone.GONE) >= 0) {
                assertThat(rig.state().ring().rangesOf(move.target()).intersect(move.ranges()))
                        .as("what the target owns of a move that was past the point of no return")
                        .isEqualTo(move.ranges());
            }
            return;
        }
        if (schedule.fault() == Fault.PROMOTE_LAGGING_STANDBY
                && String.valueOf(ended.error()).startsWith("The catalog was rebuilt")) {
            return;
        }
        assertThat(ended.state()).as("%s", ended).isEqualTo(Job.State.DONE);
        assertThat(Layout.of(rig.state().ring()))
                .isEqualTo(
                        schedule.fault() == Fault.AWAY_AND_BACK && move != null ? schedule.before() : schedule.after());
    }

    void awaitEnd() {
        awaitEnd(() -> {});
    }

    private void awaitEnd(Runnable meanwhile) {
        try {
            Waits.until("the job to end", () -> {
                meanwhile.run();
                return hasEnded();
            });
        } catch (ConditionTimeoutException e) {
            throw new AssertionError("The job does not end: " + job(), e);
        }
    }

    /** Work on a moving account cannot get anywhere until the gate opens again. */
    private void awaitUnlessGateIsClosed(CountDownLatch work) {
        Waits.until(
                "a transaction to begin",
                () -> work.getCount() == 0 || BEHIND_CLOSED_GATE.contains(schedule.milestone()));
    }

    private static void awaitLeaseSince(long nanoTime) {
        Waits.until("a lease to run out", () -> System.nanoTime() - nanoTime > ApplicationMain.LEASE.toNanos());
    }

    private void excuseVictimOn(String shard) {
        traffic.excuse((application, account) -> application.equals(victim) && isOn(shard, account));
    }

    /** Returns whether the shard owns the account at some time in this schedule. */
    boolean isOn(String shard, int account) {
        int token = Rig.tokenOf(account);
        return ringBefore.ownerOf(token).equals(shard)
                || transfers.stream()
                        .anyMatch(each ->
                                each.target().equals(shard) && each.ranges().contains(token));
    }

    private static List<Integer> accountsOf(List<Transfer> transfers) {
        return IntStream.range(0, Ledger.ACCOUNTS)
                .filter(account ->
                        transfers.stream().anyMatch(each -> each.ranges().contains(Rig.tokenOf(account))))
                .boxed()
                .toList();
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private List<Move> moves() {
        return new Moves(rig.home()).of(job);
    }

    private Job job() {
        return rig.cluster.jobs.find(job).orElseThrow();
    }

    // These two are polled, so they keep to one connection, which JobDesk does not.
    boolean hasEnded() {
        return new Moves(rig.home()).runningJob().isEmpty();
    }

    String waitingFor() {
        return rig.home()
                .strings("SELECT coalesce(waiting_for, '') FROM ringshard.job WHERE id = ?", job)
                .getFirst();
    }
}
