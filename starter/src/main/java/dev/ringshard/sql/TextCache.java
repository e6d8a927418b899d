package dev.ringshard.sql;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;

/** Caches whose keys are SQL, bounded by the length of that SQL. */
public final class TextCache {

    private static final int CHARACTERS = 4 * 1024 * 1024;

    /** What an entry costs beside its text, in characters. */
    private static final int OVERHEAD = 300;

    private TextCache() {}

    public static <V> Cache<String, V> create() {
        return Caffeine.newBuilder()
                .maximumWeight(CHARACTERS)
                .<String, V>weigher((text, value) -> text.length() + OVERHEAD)
                .executor(Runnable::run)
                .build();
    }
}
