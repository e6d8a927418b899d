package dev.ringshard.benchmarks.race;

import dev.ringshard.jdbc.Parallel;
import dev.ringshard.jdbc.SqlFunction;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** How work is spread over several shards by hand. Which way is quicker depends on the work and on the idle cores. */
public enum Spread {
    IN_TURN,
    /** With the threads that Ringshard itself uses, so that it gains nothing from them. */
    AT_ONCE;

    /** Returns the operation in each of its forms. */
    public static List<Runnable> forms(Consumer<Spread> operation) {
        return Stream.of(values())
                .<Runnable>map(spread -> () -> operation.accept(spread))
                .toList();
    }

    public <T, R> List<R> map(List<T> items, SqlFunction<T, R> work) {
        try {
            if (this == AT_ONCE) {
                return Parallel.map(items, work, () -> {});
            }
            List<R> results = new ArrayList<>(items.size());
            for (T item : items) {
                results.add(work.apply(item));
            }
            return results;
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    public <T> void each(List<T> items, Consumer<T> work) {
        map(items, item -> {
            work.accept(item);
            return true;
        });
    }
}
