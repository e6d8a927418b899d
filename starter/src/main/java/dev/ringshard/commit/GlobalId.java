package dev.ringshard.commit;

import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a transaction is called on all its shards and in the catalog.
 *
 * @param began when its commit began, in milliseconds on its router's clock
 */
record GlobalId(UUID cluster, UUID id, long began) {

    private static final String UUID_FORM = "([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})";
    private static final Pattern GID = Pattern.compile("ringshard:%1$s:%1$s:(\\d{1,18}):.+".formatted(UUID_FORM));

    /** Returns its name in {@code pg_prepared_xacts}, which all the databases of a server share. */
    String on(String shard) {
        return "ringshard:" + cluster + ":" + id + ":" + began + ":" + shard;
    }

    /** Returns nothing for a prepared transaction that is someone else's. */
    static Optional<GlobalId> parse(String gid, UUID cluster, String shard) {
        Matcher parts = GID.matcher(gid);
        return parts.matches()
                ? Optional.of(new GlobalId(cluster, UUID.fromString(parts.group(2)), Long.parseLong(parts.group(3))))
                        .filter(parsed -> parsed.on(shard).equals(gid))
                : Optional.empty();
    }
}
