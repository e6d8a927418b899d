package dev.ringshard.router;

import dev.ringshard.Shards;
import dev.ringshard.ring.Ranges;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The key that each thread's work runs under. */
public final class KeyScope implements Shards {

    @SuppressWarnings("ThreadLocalUsage") // A token means something in one cluster alone.
    private final ThreadLocal<@Nullable Key> current = new ThreadLocal<>();

    private final Supplier<Router> router;

    /** Not volatile, since a thread needs to see only its own write. */
    private boolean everSteered;

    /** The router is asked for at first use, so that any bean can depend on this one. */
    public KeyScope(Supplier<Router> router) {
        this.router = router;
    }

    public Key current() {
        Key key = held();
        return key instanceof Key.Steered steered ? steered.key() : key;
    }

    /** Like {@link #current}, but the result may be {@link Key.Steered}. */
    public Key held() {
        Key key = current.get();
        return key == null ? Key.NONE : key;
    }

    /** Returns false if this thread has never chosen between standbys and primaries. */
    public boolean mayBeSteered() {
        return everSteered;
    }

    /** Chooses where reads go, and returns what the caller must {@link #restore} in a {@code finally} block. */
    public Key steer(boolean toStandbys) {
        if (!everSteered) {
            everSteered = true;
        }
        Key before = held();
        current.set(new Key.Steered(current(), toStandbys));
        return before;
    }

    public void restore(Key held) {
        current.set(held instanceof Key.None ? null : held);
    }

    public Key.Token keyOf(@Nullable Object value) {
        return new Key.Token(router.get().view().cluster().family().token(value), value);
    }

    /** Puts a key in scope, and returns the one that the caller must put back in a {@code finally} block. */
    public Key swap(Key key) {
        Key before = held();
        if (before instanceof Key.Steered steered) {
            current.set(new Key.Steered(key, steered.toStandbys()));
            return steered.key();
        }
        restore(key);
        return before;
    }

    @Override
    public <T extends @Nullable Object> T call(Object key, Supplier<T> work) {
        Key before = swap(keyOf(key));
        try {
            return work.get();
        } finally {
            swap(before);
        }
    }

    @Override
    public void run(Object key, Runnable work) {
        call(key, returning(work));
    }

    @Override
    public <T extends @Nullable Object> Map<String, T> callOnEach(Function<String, T> work) {
        Map<String, T> results = new LinkedHashMap<>();
        RuntimeException failure = null;
        for (Map.Entry<String, Ranges> shard :
                router.get().view().cluster().ring().rangesByShard().entrySet()) {
            Key before = swap(Key.Many.within(shard.getValue()));
            try {
                results.put(shard.getKey(), work.apply(shard.getKey()));
            } catch (RuntimeException e) {
                if (failure == null) {
                    failure = e;
                } else if (!failure.equals(e)) {
                    failure.addSuppressed(e);
                }
            } finally {
                swap(before);
            }
        }
        if (failure != null) {
            throw failure;
        }
        return results;
    }

    @Override
    public void runOnEach(Consumer<String> work) {
        callOnEach(shard -> {
            work.accept(shard);
            return true;
        });
    }

    @Override
    public <T extends @Nullable Object> T callOnStandby(Supplier<T> work) {
        return steered(true, work);
    }

    @Override
    public void runOnStandby(Runnable work) {
        steered(true, returning(work));
    }

    @Override
    public <T extends @Nullable Object> T callOnPrimary(Supplier<T> work) {
        return steered(false, work);
    }

    @Override
    public void runOnPrimary(Runnable work) {
        steered(false, returning(work));
    }

    private <T extends @Nullable Object> T steered(boolean toStandbys, Supplier<T> work) {
        Key before = steer(toStandbys);
        try {
            return work.get();
        } finally {
            restore(before);
        }
    }

    private static Supplier<Boolean> returning(Runnable work) {
        return () -> {
            work.run();
            return true;
        };
    }

    @Override
    public String shardOf(Object key) {
        return router.get().view().cluster().ring().ownerOf(keyOf(key).value());
    }
}
