package dev.ringshard.standby;

import java.time.Duration;

/**
 * How a router uses standbys.
 *
 * @param maxLag how far one may be behind and still serve
 * @param readOnlyTransactions every read-only transaction opts in
 */
public record StandbyOptions(Duration maxLag, boolean readOnlyTransactions) {
    public static final StandbyOptions DEFAULT = new StandbyOptions(Duration.ofSeconds(5), false);
}
