package dev.ringshard.jdbc;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.Function;

/** Goes through any number of shards a few at a time, since a thousand logins at once would time each other out. */
public final class Lanes {
    private static final int LANES = 8;

    private Lanes() {}

    /** Returns the results in the items' order. Once all have ended, it throws the failure of the first that failed. */
    public static <T, R> List<R> map(List<T> items, Function<T, R> work) {
        return map("ringshard-lane", LANES, items, work);
    }

    /** The same, on at most so many threads of the given name. */
    public static <T, R> List<R> map(String name, int lanes, List<T> items, Function<T, R> work) {
        ExecutorService threads = Executors.newFixedThreadPool(lanes, Threads.named(name)::createThread);
        try {
            List<CompletableFuture<R>> results = items.stream()
                    .map(item -> CompletableFuture.supplyAsync(() -> work.apply(item), threads))
                    .toList();
            results.forEach(result -> result.exceptionally(failure -> null).join());
            return results.stream().map(CompletableFuture::join).toList();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        } finally {
            threads.shutdown();
        }
    }

    public static <T> void each(List<T> items, Consumer<T> work) {
        map(items, item -> {
            work.accept(item);
            return true;
        });
    }
}
