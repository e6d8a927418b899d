package dev.ringshard.cluster;

import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.ShardUrl;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Asks the standbys that the catalog lists whether they have received a primary's WAL up to one position. */
final class ListedStandbys implements AutoCloseable {

    private static final Duration NETWORK_TIMEOUT = Duration.ofSeconds(5);

    /**
     * The heartbeat's low 20 bits identify a run of the primary. They rule out a standby on a diverged timeline, whose
     * positions are not comparable. A server that is not in recovery is the primary itself, or no standby.
     */
    private static final String STATUS = """
            SELECT NOT pg_is_in_recovery() OR ((last_value # ?) & 1048575 = 0
                       AND greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn()) >= ?::pg_lsn),
                   EXISTS (SELECT FROM pg_stat_wal_receiver) AND current_setting('primary_slot_name') = ''
                       AND NOT current_setting('wal_receiver_create_temp_slot')::boolean
            FROM ringshard.heartbeat
            """;

    /** {@code lagReason} is null if the standby has the position. */
    record Status(@Nullable String lagReason, boolean streamsWithoutSlot) {}

    private final Connector connector;
    private final long heartbeat;
    private final String lsn;
    private final Map<String, Session> sessionsByUrl = new HashMap<>();

    ListedStandbys(Connector connector, long heartbeat, String lsn) {
        this.connector = connector;
        this.heartbeat = heartbeat;
        this.lsn = lsn;
    }

    Status readStatus(Shard shard, String url) {
        try {
            return sessionsByUrl
                    .computeIfAbsent(url, _ -> connect(shard, url))
                    .first(
                            STATUS,
                            (row, _) -> new Status(row.getBoolean(1) ? null : "it lags", row.getBoolean(2)),
                            heartbeat,
                            lsn)
                    .orElseThrow();
        } catch (ShardException e) {
            Session failed = sessionsByUrl.remove(url);
            if (failed != null) {
                failed.close();
            }
            return new Status("it cannot be queried. " + e.getMessage(), false);
        }
    }

    private Session connect(Shard shard, String url) {
        Session session = Connector.open(
                shard.name(),
                connector.standbyDataSource(shard.name(), shard.url(), ShardUrl.parse(url, "A standby's URL")),
                "ringshard");
        session.limitWaitsTo(NETWORK_TIMEOUT);
        return session;
    }

    @Override
    public void close() {
        sessionsByUrl.values().forEach(Session::close);
    }
}
