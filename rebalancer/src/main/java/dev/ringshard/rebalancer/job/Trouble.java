package dev.ringshard.rebalancer.job;

import dev.ringshard.SetupException;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Term;
import dev.ringshard.rebalancer.move.MoveFailure;
import java.util.concurrent.CancellationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the failures that a job waits out from those that end a move or the job. */
record Trouble(Term term, long job) {

    private static final Logger log = LoggerFactory.getLogger(Trouble.class);

    /** Returns the message of a failure that would only happen again, and throws any other. */
    String lasting(RuntimeException failure) {
        term.requireOpen();
        if (failure instanceof CancellationException
                || (failure instanceof ShardException shard && shard.isTransient())) {
            throw failure;
        }
        boolean expected = failure instanceof MoveFailure
                || failure instanceof SetupException
                || failure instanceof ShardException;
        log.error("Job {}: {}", job, failure.getMessage(), expected ? null : failure);
        return expected ? String.valueOf(failure.getMessage()) : failure.toString();
    }

    static String waitingFor(RuntimeException failure) {
        return (failure instanceof ShardException shard ? "shard " + shard.shard() : "a fault to be mended") + ". "
                + failure.getMessage();
    }
}
