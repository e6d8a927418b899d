package dev.ringshard.jdbc;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What configuration says of one shard. Whatever is null comes from the catalog (the URL) or from home. */
public record Login(
        @Nullable ShardUrl url,
        @Nullable String username,
        @Nullable String password) {

    /** Returns a name's letters and digits in lower case, which is all that an environment variable surely keeps of it. */
    public static String plain(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[^\\p{L}\\p{N}]", "");
    }

    @Override
    public String toString() {
        return username + " at " + url;
    }
}
