package dev.ringshard.catalog;

import dev.ringshard.SetupException;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.jdbc.StoredUrl;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A shard as the catalog lists it.
 *
 * @param url the text of a {@link StoredUrl}
 * @param ready it has the schema, the guards and its sequence blocks
 * @param leaving the next rebalance empties and drops it
 * @param prepares its server allows prepared transactions
 * @param problem why it is not ready, or why it is refused as a copy or a restore
 */
public record Shard(
        String name,
        String url,
        double weight,
        boolean ready,
        boolean leaving,
        boolean prepares,
        @Nullable String problem,
        List<String> standbys) {

    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_-]{0,62}");
    private static final double MIN_WEIGHT = 0.001;
    private static final double MAX_WEIGHT = 1_000_000;

    /** Returns a shard that is about to be registered, or throws {@link SetupException}. */
    public static Shard wanted(String name, ShardUrl url, double weight) {
        if (!NAME.matcher(name).matches()) {
            throw new SetupException(
                    "A shard's name is not valid.",
                    "Use 1 to 63 letters, digits, '-' and '_', and start with a letter or digit.");
        }
        if (!(weight == 0 || (weight >= MIN_WEIGHT && weight <= MAX_WEIGHT))) {
            throw new SetupException(
                    "Shard " + name + " has weight " + weight + ".", "Give 0, or a number from 0.001 to 1000000.");
        }
        return new Shard(name, url.toString(), weight, false, false, true, null, List.of());
    }

    public Shard withUrl(String other) {
        return new Shard(name, other, weight, ready, leaving, prepares, problem, standbys);
    }

    /** Returns whether it has yet to be made ready, and is still wanted. */
    public boolean awaitsSchema() {
        return !ready && !leaving;
    }

    public boolean isHome() {
        return name.equals(Connector.HOME);
    }
}
