package dev.ringshard;

import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs code under a shard key. Scopes nest, and the innermost wins. Every method throws {@link ShardKeyException} for
 * a key that is null or does not convert to the type of the cluster's key columns.
 */
public interface Shards {

    /** Returns the result of {@code work}, whose SQL on this thread goes to the key's shard. */
    <T extends @Nullable Object> T call(Object key, Supplier<T> work);

    /** Runs {@code work}, whose SQL on this thread goes to the key's shard. */
    void run(Object key, Runnable work);

    /**
     * Runs {@code work} once for each shard that owns keys, in turn and on this thread, and returns the results by the
     * shard's name. Each time, its SELECT, UPDATE and DELETE statements see only the rows that the shard owned when this
     * call began, wherever a rebalance has taken them since. So every row is seen in exactly one turn.
     *
     * <p>If a turn throws, the others still run, and the first exception is thrown at the end.
     */
    <T extends @Nullable Object> Map<String, T> callOnEach(Function<String, T> work);

    /** Like {@link #callOnEach}, for work without a result. */
    void runOnEach(Consumer<String> work);

    /**
     * Returns the result of {@code work}, whose reads on this thread may go to standbys, and so may miss what was written
     * in the last {@code ringshard.max-standby-lag}. Writes, locks and all of a transaction that is not read-only still go
     * to the primary. The key in scope stays.
     */
    <T extends @Nullable Object> T callOnStandby(Supplier<T> work);

    /** Like {@link #callOnStandby}, for work without a result. */
    void runOnStandby(Runnable work);

    /** Returns the result of {@code work}, whose reads go to the primary, whatever has opted in around it. */
    <T extends @Nullable Object> T callOnPrimary(Supplier<T> work);

    /** Like {@link #callOnPrimary}, for work without a result. */
    void runOnPrimary(Runnable work);

    /** Returns the name of the shard that owns the key now. A rebalance may change it at any time. */
    String shardOf(Object key);
}
