package dev.ringshard.commit;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.DuplicateCheck;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends what a crash left in doubt. Every router, rebalancer and deployment runs one. They take turns to {@link Sweep},
 * only so that each shard has one session to serve and not one for every process.
 */
public final class Resolver implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(Resolver.class);
    private static final Duration GRACE = Duration.ofSeconds(5);
    private static final Duration INTERVAL = Duration.ofSeconds(1);
    private static final Duration TURN = Duration.ofSeconds(5);

    private final UUID id = UUID.randomUUID();
    private final Connector connector;
    private final Thread thread = Threads.named("ringshard-resolver").createThread(this::watch);
    private Duration nextPause = INTERVAL;
    private volatile boolean sweepsAtClose;
    private volatile boolean closed;

    public Resolver(Connector connector) {
        this.connector = connector;
    }

    public Resolver start() {
        thread.start();
        return this;
    }

    /** For work that usually ends before it could need a sweep, which opens a session on every shard. */
    public Resolver startLate() {
        nextPause = GRACE;
        return start();
    }

    private void watch() {
        try (Sweep sweep = new Sweep(connector, GRACE)) {
            while (pause()) {
                runOnHome(home -> takeTurns(home, sweep));
            }
            if (sweepsAtClose) {
                runOnHome(sweep::run);
            }
        }
    }

    private void runOnHome(Consumer<Session> work) {
        try (Session home = connector.openSharedHome()) {
            home.limitWaitsTo(TURN);
            DuplicateCheck.requireOriginals(connector, home);
            work.accept(home);
        } catch (RuntimeException e) {
            // Whoever runs this reports that home is down or refused.
            log.debug("Cannot look for transactions in doubt now", e);
        }
    }

    private void takeTurns(Session home, Sweep sweep) {
        do {
            if (!claimTurn(home)) {
                sweep.rest();
            } else if (!sweep.run(home)) {
                giveUpTurn(home); // Another process may reach the shard that this one cannot.
            }
        } while (pause());
        giveUpTurn(home);
    }

    private boolean claimTurn(Session home) {
        return home.update("""
                UPDATE ringshard.resolver SET holder = ?, claimed_at = now()
                WHERE holder IS NULL OR holder = ? OR abs(extract(epoch FROM now() - claimed_at)) > ?
                """, id, id, TURN.toSeconds()) > 0;
    }

    private void giveUpTurn(Session home) {
        home.update("UPDATE ringshard.resolver SET holder = NULL WHERE holder = ?", id);
    }

    /** Returns whether to go on. */
    private boolean pause() {
        if (!closed) {
            LockSupport.parkNanos(nextPause.toNanos());
            nextPause = INTERVAL;
        }
        return !closed;
    }

    /** Closes after one more sweep, so that the recorded positions cover this process's last writes. */
    void sweepAndClose() {
        sweepsAtClose = true;
        close();
    }

    @Override
    public void close() {
        closed = true;
        LockSupport.unpark(thread);
        try {
            thread.join(INTERVAL.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
