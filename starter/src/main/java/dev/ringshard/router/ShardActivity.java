package dev.ringshard.router;

import static java.util.Objects.requireNonNull;

import dev.ringshard.jdbc.SqlStates;
import io.micrometer.observation.Observation;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One shard's counts. They are on every statement's path, so counting allocates nothing and reads no clock. */
public final class ShardActivity {

    /** What an error says about the shard, going by its SQLSTATE. */
    public enum Failure {
        UNAVAILABLE,
        CONFLICT,
        OTHER;

        static Failure of(String state) {
            // A timeout of HikariCP's has no SQLSTATE.
            if (state.isEmpty() || Stream.of("08", "28", "53", "57P", "58").anyMatch(state::startsWith)) {
                return UNAVAILABLE;
            }
            return state.startsWith("40") || state.equals("55P03") ? CONFLICT : OTHER;
        }
    }

    private final String shard;
    private final Activity all;
    private final LongAdder operations = new LongAdder();
    private final LongAdder checked = new LongAdder();
    private final LongAdder unchecked = new LongAdder();
    private final LongAdder redirects = new LongAdder();
    private final Map<Failure, LongAdder> failures =
            Stream.of(Failure.values()).collect(Collectors.toMap(kind -> kind, kind -> new LongAdder()));

    ShardActivity(String shard, Activity all) {
        this.shard = shard;
        this.all = all;
    }

    /** Counts a statement that is about to run, and starts its observation, which the caller stops. */
    public Observation begin() {
        return begin(all.trace());
    }

    public Observation begin(Trace trace) {
        operations.increment();
        return trace.start(shard);
    }

    public void failed(SQLException failure, Observation observation) {
        String state = SqlStates.of(failure);
        failures(Failure.of(state)).increment();
        if (!observation.isNoop()) {
            // PostgreSQL's own message may quote a key.
            observation.error(new SQLException("SQLSTATE " + state, state));
        }
    }

    public void failed(SQLException failure) {
        failed(failure, Observation.NOOP);
    }

    /** Counts work that got no connection. */
    public void unreached(SQLException failure) {
        Observation observation = begin();
        failed(failure, observation);
        observation.stop();
    }

    public String shard() {
        return shard;
    }

    public LongAdder operations() {
        return operations;
    }

    /** The times that a key or a fan-out was bound to this shard by one of the two paths. */
    public LongAdder routes(boolean checkedPath) {
        return checkedPath ? checked : unchecked;
    }

    /** The times that this shard sent a key on to its new owner. */
    public LongAdder redirects() {
        return redirects;
    }

    public LongAdder failures(Failure kind) {
        return requireNonNull(failures.get(kind));
    }
}
