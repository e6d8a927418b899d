package dev.ringshard.catalog;

import dev.ringshard.jdbc.Session;
import java.util.Arrays;

/** The routers' samples of the last five minutes. */
public final class TrafficLog {

    private static final String RECENT = "taken_at > now() - interval '5 minutes'";

    /** The query for each {@code token} that a sample has, its {@code load} there, and its {@code key} if it was hot. */
    public static final String SAMPLES =
            "SELECT s.* FROM ringshard.traffic, unnest(tokens, statements, keys) s(token, load, key) WHERE " + RECENT;

    private final Session home;

    public TrafficLog(Session home) {
        this.home = home;
    }

    /** {@code keys} names the first of the tokens. One statement in {@code weight} was sampled. */
    public void add(int weight, int[] tokens, long[] statements, String[] keys) {
        home.call(
                "INSERT INTO ringshard.traffic VALUES (now(), ?, ?, ?, ?, ?); DELETE FROM ringshard.traffic WHERE NOT "
                        + RECENT,
                Arrays.stream(statements).sum(),
                weight,
                tokens,
                statements,
                keys);
    }

    /** Returns the variance that sampling gives an estimate, for each statement in it. It is 0 if all were counted. */
    public double variance() {
        return home.first(
                        "SELECT coalesce(sum(total * (weight - 1.0)) / sum(total), 0) FROM ringshard.traffic WHERE "
                                + RECENT,
                        (row, n) -> row.getDouble(1))
                .orElseThrow();
    }

    /** Returns how many statements the samples stand for. */
    public long total() {
        return home.number("SELECT coalesce(sum(total), 0) FROM ringshard.traffic WHERE " + RECENT);
    }
}
