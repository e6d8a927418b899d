package dev.ringshard.benchmarks.support;

import dev.ringshard.jdbc.Lanes;
import java.util.List;
import java.util.function.Consumer;

/** Runs work for several items at once, each on a thread of its own. */
public final class Parallel {

    /** The work for one item. */
    public interface Work<T, R> {
        R on(T item) throws Exception;
    }

    private Parallel() {}

    public static <T, R> List<R> map(List<T> items, Work<T, R> work) {
        return Lanes.map("parallel", items.size(), items, item -> {
            try {
                return work.on(item);
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
    }

    public static <T> void each(List<T> items, Consumer<T> work) {
        map(items, item -> {
            work.accept(item);
            return true;
        });
    }
}
