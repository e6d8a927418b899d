package dev.ringshard.rebalancer.job;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.Moves;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.commit.Resolver;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.DuplicateCheck;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.Leadership;
import dev.ringshard.ownership.Term;
import dev.ringshard.rebalancer.move.MoveListener;
import dev.ringshard.rebalancer.move.Progress;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Watches the catalog for a job, and carries it out if it can take the lead. Any number may run. */
public final class Rebalancer implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(Rebalancer.class);
    private static final Duration POLL = Duration.ofMillis(500);
    private static final Duration REPORT_INTERVAL = Duration.ofMillis(100);
    private static final int RENEWALS_PER_TERM = 5;

    private final UUID id = UUID.randomUUID();
    private final Connector connector;
    private final Duration leaderLease;
    private final MoveListener listener;
    private final Thread thread = Threads.named("ringshard-rebalancer").createThread(this::watch);
    private final Resolver resolver;
    private volatile boolean closed;
    private @Nullable String lastTrouble;

    public Rebalancer(Connector connector, Duration leaderLease, MoveListener listener) {
        this.connector = connector;
        this.leaderLease = leaderLease;
        this.listener = listener;
        this.resolver = new Resolver(connector);
    }

    public void start() {
        thread.start();
        resolver.start();
    }

    private void watch() {
        while (!closed) {
            try (Session home = connector.open(Connector.HOME, "", "ringshard-rebalancer")) {
                home.limitWaitsTo(leaderLease.plusSeconds(10));
                new Catalog(home).require();
                DuplicateCheck.requireOriginals(connector, home);
                Identity.FORMAT.install(home);
                Catalog.FORMAT.install(home);
                home.execute("LISTEN " + Catalog.CHANNEL);
                watch(home);
                new Leadership(home).release(id);
            } catch (RuntimeException e) {
                noteTrouble(e);
                LockSupport.parkNanos(POLL.toNanos());
            }
        }
    }

    private void watch(Session home) {
        while (!closed) {
            OptionalLong job = new Moves(home).runningJob();
            Optional<Long> epoch = job.isPresent() ? new Leadership(home).claim(id, leaderLease) : Optional.empty();
            if (epoch.isEmpty()) {
                job.ifPresent(waiting -> SchemaLock.holder(home)
                        .ifPresent(pid -> new Jobs(home)
                                .noteLeaderless(
                                        waiting,
                                        "an application instance to finish migrating or preparing shards. Its backend on home has pid "
                                                + pid)));
                home.awaitNotification(job.isPresent() ? REPORT_INTERVAL : POLL);
            } else if (new Moves(home).runningJob().equals(job)) {
                lead(home, job.getAsLong(), epoch.get());
            } else {
                new Leadership(home).release(id);
            }
        }
    }

    /** Runs one attempt on another thread. This one keeps the lead, passes on the operator's orders and reports. */
    private void lead(Session home, long job, long epoch) {
        Jobs jobs = new Jobs(home);
        Jobs.Orders first = jobs.orders(job);
        if (lastTrouble == null) {
            log.info("Leading job {} in epoch {}", job, epoch);
        }
        try (Term term = new Term(connector, new Catalog(home).read(), epoch)) {
            Attempt attempt = new Attempt(connector, term, job, listener);
            attempt.pace.set(first.paused(), first.megabytesPerSecond());
            attempt.progress.waiting(this, lastTrouble);
            CompletableFuture<Void> work =
                    CompletableFuture.runAsync(() -> attempt.run(first), Threads.named("ringshard-job"));
            long began = System.nanoTime();
            long renewed = began;
            Forecast forecast = new Forecast();
            while (!Pause.untilDone(work, REPORT_INTERVAL)) {
                Jobs.Orders orders = jobs.orders(job);
                if (closed || orders.cancelling() != first.cancelling()) {
                    return;
                }
                attempt.pace.set(orders.paused(), orders.megabytesPerSecond());
                if (System.nanoTime() - began > 4 * POLL.toNanos()) {
                    lastTrouble = null; // It has not come back at once, so it is over.
                    attempt.progress.waiting(this, null);
                }
                Progress.Report report = attempt.progress.report();
                jobs.report(job, epoch, report, forecast.secondsLeft(System.nanoTime(), orders, report));
                if (System.nanoTime() - renewed > leaderLease.toNanos() / RENEWALS_PER_TERM) {
                    renewed = System.nanoTime();
                    new Leadership(home).renew(epoch, leaderLease);
                }
            }
            conclude(home, term, job, epoch, attempt, work);
        }
    }

    private void conclude(
            Session home, Term term, long job, long epoch, Attempt attempt, CompletableFuture<Void> work) {
        Jobs jobs = new Jobs(home);
        try {
            work.join();
        } catch (CompletionException | CancellationException e) {
            noteTrouble(e.getCause() instanceof RuntimeException cause ? cause : e);
            attempt.progress.waiting(this, lastTrouble);
            jobs.report(job, epoch, attempt.progress.report(), null);
            term.close();
            Pause.sleep(REPORT_INTERVAL.multipliedBy(3));
            return;
        }
        jobs.report(job, epoch, attempt.progress.report(), null);
        term.changeCatalog(session -> {
            new Catalog(session).lock();
            new Jobs(session).end(job);
            if (new Jobs(session).find(job).orElseThrow().state() == Job.State.DONE) {
                new Catalog(session).dropEmptied();
            }
        });
        new Leadership(home).release(id);
        lastTrouble = null;
        log.info("Job {} ended as {}", job, jobs.find(job).orElseThrow().state());
    }

    private void noteTrouble(RuntimeException trouble) {
        if (trouble instanceof ShardException failure && failure.isLostLead()) {
            log.info("Another process has taken over the lead");
            lastTrouble = null;
            return;
        }
        String message = trouble instanceof CancellationException ? null : Trouble.waitingFor(trouble);
        if (message != null && !message.equals(lastTrouble) && !closed) {
            log.warn("The rebalancer waits for {}", message);
        }
        lastTrouble = message;
    }

    /** Stops at once. Another rebalancer, or this one after a restart, carries a running job on. */
    @Override
    public void close() {
        closed = true;
        resolver.close();
        try {
            thread.join(leaderLease.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
