package dev.ringshard.spring;

import dev.ringshard.SetupException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The {@code ringshard.*} settings. A misspelled one stops the start.
 *
 * @param tables each sharded table, or schema.table, with its shard key column
 * @param referenceTables tables that are whole on every shard, so that sharded tables can join and refer to them
 * @param globallyUnique unique constraints without the shard key that the application vouches for
 * @param shards the other shards of a new cluster, and credentials where they differ from home's
 * @param lease how long a router may go without reaching the catalog before it checks every statement with its shard
 * @param leaderLease how long a rebalancer may be silent before another takes over its job
 * @param gatherLimit how much of the shards' rows one statement may bring together in one place
 * @param maxStandbyLag how far a standby may be behind its primary and still serve reads
 * @param readOnlyOnStandbys whether every read-only transaction may read from standbys, which can be behind
 */
@ConfigurationProperties(prefix = "ringshard", ignoreUnknownFields = false)
public record RingshardProperties(
        @DefaultValue Map<String, String> tables,
        @DefaultValue List<String> referenceTables,
        @DefaultValue List<String> globallyUnique,
        @DefaultValue Map<String, ShardProperties> shards,
        @DefaultValue("10s") Duration lease,
        @DefaultValue("10s") Duration leaderLease,
        @DefaultValue("64MB") DataSize gatherLimit,
        @DefaultValue("5s") Duration maxStandbyLag,
        @DefaultValue("false") boolean readOnlyOnStandbys) {

    public RingshardProperties {
        requireSensible("ringshard.lease", lease);
        requireSensible("ringshard.leader-lease", leaderLease);
        requireSensible("ringshard.max-standby-lag", maxStandbyLag);
        if (gatherLimit.toKilobytes() < 64 || gatherLimit.toMegabytes() > 512) {
            throw new SetupException(
                    "ringshard.gather-limit is " + gatherLimit.toBytes() + " bytes.",
                    "Give from 64KB to 512MB, with the unit.");
        }
    }

    /**
     * One shard.
     *
     * @param url its JDBC URL
     * @param weight its share of the ring, relative to the others, when the cluster first starts
     * @param username its user name, if not home's
     * @param password its password, if not home's
     * @param standbys the JDBC URLs of its streaming standbys
     */
    public record ShardProperties(
            @Nullable String url,
            @DefaultValue("1") double weight,
            @Nullable String username,
            @Nullable String password,
            @Nullable List<String> standbys) {

        @Override
        public String toString() {
            return "a shard of weight " + weight;
        }
    }

    private static void requireSensible(String property, Duration duration) {
        if (duration.compareTo(Duration.ofSeconds(1)) < 0 || duration.compareTo(Duration.ofMinutes(10)) > 0) {
            throw new SetupException(
                    property + " is " + duration.toMillis() + " ms.", "Give from 1s to 10m, with the unit.");
        }
    }
}
