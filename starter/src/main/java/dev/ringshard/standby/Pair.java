package dev.ringshard.standby;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.ownership.Holding;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.OwnedRanges;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.UUID;

/** A session on a shard's primary and one on a standby of it. It throws {@link ShardException} or {@link SetupException}. */
final class Pair implements AutoCloseable {

    private static final Duration SILENCE = Duration.ofSeconds(5);
    private static final String SYSTEM = "SELECT system_identifier FROM pg_control_system()";

    /** The application name of the session on the standby, which no other session has. */
    private final String witness = "ringshard-standby " + UUID.randomUUID();

    final Session primary;
    final Session standby;
    private final Identity identity;

    Pair(Connector connector, UUID cluster, Shard shard, ShardUrl url) {
        identity = new Identity(cluster, shard.name());
        standby = Connector.open(shard.name(), connector.standbyDataSource(shard.name(), shard.url(), url), witness);
        try {
            primary = connector.openShared(shard.name(), shard.url());
        } catch (RuntimeException e) {
            standby.close();
            throw e;
        }
    }

    /** Refuses a database that can never be this shard's standby. One that has yet to replay the identity passes. */
    void requireCopy() {
        primary.limitWaitsTo(SILENCE);
        standby.limitWaitsTo(SILENCE);
        identity.requireUnclaimedOrSame(standby);
        String database = "SELECT oid FROM pg_database WHERE datname = current_database()";
        if (standby.number(SYSTEM) != primary.number(SYSTEM) || standby.number(database) != primary.number(database)) {
            throw new SetupException(
                    "It is not a standby of shard " + identity.name() + ", but some other database.",
                    "Give the shard's database on a streaming standby of its server.");
        }
    }

    /** Refuses anything but a standby of the shard, and readies the two for {@link #beat} and {@link #replayed}. */
    void requireStandby() {
        requireCopy();
        identity.require(primary);
        identity.require(standby);
        replayed();
    }

    Beat beat() {
        // A beat must not wait for the standby that it measures.
        return new Beat(primary.number("SELECT ringshard.beat(), set_config('synchronous_commit', 'local', true)"));
    }

    /** Returns the last beat that the standby has replayed. */
    Beat replayed() {
        return standby.first(
                        "SELECT last_value FROM ringshard.heartbeat WHERE pg_is_in_recovery()",
                        (row, n) -> new Beat(row.getLong(1)))
                .orElseThrow(() -> new SetupException(
                        "It is not a standby of shard " + identity.name() + ": the server is not in recovery.",
                        "If it has been promoted, the shard's URL must lead to it."));
    }

    /** Returns what the primary owns. */
    List<Holding> holdings() {
        return primary.jdbc(
                connection -> new OwnedRanges().ask(identity.name(), connection).holdings());
    }

    /** Returns the holdings whose arrival the standby has not replayed. */
    List<Holding> notReplayed(List<Holding> holdings) {
        if (holdings.isEmpty()) {
            return holdings;
        }
        Set<String> arrived = Set.copyOf(standby.strings("SELECT move FROM ringshard.transfer WHERE state = 'open'"));
        return holdings.stream()
                .filter(holding -> !arrived.contains(holding.move()))
                .toList();
    }

    /** Refuses a session that is not on the very server, since its very start, that this pair measures. Any thread may ask. */
    void requireSameServer(Session other) {
        if (!other.isTrue("SELECT true FROM pg_catalog.pg_stat_activity WHERE application_name = ?", witness)) {
            throw new SetupException(
                    "A standby of shard " + identity.name() + " has restarted, or its URL leads to several servers.",
                    "Give each standby a URL of its own.");
        }
        other.execute("SET default_transaction_read_only = on"); // It may be promoted under the connection.
    }

    boolean standbyAnswers() {
        try {
            return standby.isTrue("SELECT true");
        } catch (ShardException e) {
            return false;
        }
    }

    /** Beats, and waits for the standby to show it. Returns its lag if it does not do so in time, and else zero. */
    Duration lagAfter(Duration patience) {
        long began = System.nanoTime();
        Beat beat = beat();
        while (true) {
            Beat replayed = replayed();
            long waited = System.nanoTime() - began;
            if (replayed.covers(beat)) {
                return Duration.ZERO;
            } else if (waited > patience.toNanos()) {
                return Duration.ofMillis(Math.max(0, beat.millis() - replayed.millis()))
                        .plusNanos(waited);
            }
            Pause.sleep(Duration.ofMillis(5));
        }
    }

    @Override
    public void close() {
        standby.close();
        primary.close();
    }
}
