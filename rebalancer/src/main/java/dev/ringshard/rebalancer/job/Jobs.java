package dev.ringshard.rebalancer.job;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.Moves;
import dev.ringshard.catalog.StandbyWaits;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.move.Progress;
import dev.ringshard.rebalancer.plan.Pins;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The jobs in the catalog. A change belongs in the caller's transaction. */
final class Jobs {

    static final int LISTED = 100;

    /** What the operator, or an earlier attempt, has asked of a running job. */
    record Orders(boolean paused, @Nullable Double megabytesPerSecond, boolean cancelling, boolean failing) {}

    private final Session home;
    private final boolean withRanges;

    Jobs(Session home) {
        this(home, false);
    }

    Jobs(Session home, boolean withRanges) {
        this.home = home;
        this.withRanges = withRanges;
    }

    /** Says why no job can start while this one runs. */
    static String busy(long id) {
        return "Job " + id + " is still running. Wait for it to end, or cancel it.";
    }

    List<Job> newestFirst(int limit) {
        return home.list("SELECT * FROM ringshard.job ORDER BY id DESC LIMIT ?", this::job, limit);
    }

    Optional<Job> find(long id) {
        return home.first("SELECT * FROM ringshard.job WHERE id = ?", this::job, id);
    }

    long create(String placement, @Nullable Double megabytesPerSecond) {
        long id = home.number(
                "INSERT INTO ringshard.job (placement, max_megabytes_per_second) VALUES (?, ?::float8) RETURNING id",
                placement,
                megabytesPerSecond);
        home.execute("NOTIFY " + Catalog.CHANNEL);
        return id;
    }

    void setPaused(long id, boolean paused) {
        home.update(
                "UPDATE ringshard.job SET paused = ? AND NOT cancelling WHERE id = ? AND outcome IS NULL", paused, id);
    }

    void setThrottle(long id, @Nullable Double megabytesPerSecond) {
        home.update(
                "UPDATE ringshard.job SET max_megabytes_per_second = ?::float8 WHERE id = ? AND outcome IS NULL",
                megabytesPerSecond,
                id);
    }

    void cancel(long id) {
        home.update("UPDATE ringshard.job SET cancelling = true, paused = false WHERE id = ? AND outcome IS NULL", id);
    }

    void setError(long id, String error) {
        home.update("UPDATE ringshard.job SET error = coalesce(error, ?) WHERE id = ?", error, id);
    }

    Orders orders(long id) {
        return home.first(
                        "SELECT paused, max_megabytes_per_second, cancelling, error IS NOT NULL FROM ringshard.job WHERE id = ?",
                        (row, n) -> new Orders(
                                row.getBoolean(1),
                                row.getObject(2, Double.class),
                                row.getBoolean(3),
                                row.getBoolean(4)),
                        id)
                .orElseThrow();
    }

    /** Stores a report as the leader of the epoch, in one message, so that a freeze cannot leave the row locked. */
    void report(long id, long epoch, Progress.Report report, @Nullable Long secondsLeft) {
        home.call(
                """
                SELECT ringshard.lead(?);
                UPDATE ringshard.job SET rows_copied = rows_copied + ?, bytes_copied = bytes_copied + ?, percent = greatest(percent, ?),
                    longest_pause_millis = greatest(longest_pause_millis, ?), waiting_for = ?::text, seconds_left = ?::bigint
                WHERE id = ? AND outcome IS NULL
                """,
                epoch,
                report.rows(),
                report.bytes(),
                report.percent(),
                report.longestPauseMillis(),
                report.waitingFor(),
                secondsLeft,
                id);
    }

    /** Says what a job waits for while no one leads it. */
    void noteLeaderless(long id, String waitingFor) {
        home.update("""
                UPDATE ringshard.job SET waiting_for = ? WHERE id = ? AND outcome IS NULL AND waiting_for IS DISTINCT FROM ?
                  AND (SELECT expires_at < now() FROM ringshard.leader)
                """, waitingFor, id, waitingFor);
    }

    /** Ends a job whose moves have all ended. */
    void end(long id) {
        new Pins(home).forgetThoseNotInForce();
        new StandbyWaits(home).deleteConnectionCounts();
        home.update("""
                UPDATE ringshard.job SET ended_at = now(), waiting_for = NULL, paused = false, (outcome, error, percent) = (
                    SELECT CASE WHEN job.error IS NOT NULL OR bool_or(state = 'FAILED') THEN 'FAILED'
                                WHEN bool_or(state = 'CANCELLED') THEN 'CANCELLED' ELSE 'DONE' END,
                           coalesce(job.error, string_agg(DISTINCT move.error, E'\\n') FILTER (WHERE state = 'FAILED')),
                           CASE WHEN bool_or(state <> 'DONE') THEN job.percent ELSE 100 END
                    FROM ringshard.move WHERE move.job = job.id)
                WHERE id = ? AND outcome IS NULL
                """, id);
    }

    private Job job(ResultSet row, int n) throws SQLException {
        String outcome = row.getString("outcome");
        Job.State running = row.getBoolean("cancelling")
                ? Job.State.CANCELLING
                : row.getBoolean("paused") ? Job.State.PAUSED : Job.State.RUNNING;
        OffsetDateTime ended = row.getObject("ended_at", OffsetDateTime.class);
        boolean advances = outcome == null && running == Job.State.RUNNING && row.getString("waiting_for") == null;
        return new Job(
                row.getLong("id"),
                outcome == null ? running : Job.State.valueOf(outcome),
                row.getDouble("percent"),
                row.getLong("rows_copied"),
                row.getLong("bytes_copied"),
                row.getDouble("longest_pause_millis"),
                row.getString("error"),
                row.getString("waiting_for"),
                advances ? row.getObject("seconds_left", Long.class) : null,
                row.getBoolean("paused"),
                row.getObject("max_megabytes_per_second", Double.class),
                row.getString("placement"),
                row.getObject("started_at", OffsetDateTime.class).toInstant(),
                ended == null ? null : ended.toInstant(),
                new Moves(home)
                        .of(row.getLong("id")).stream()
                                .map(move -> new Job.MoveView(
                                        move.source(),
                                        move.target(),
                                        move.ranges().share(),
                                        move.state(),
                                        move.pauseMillis(),
                                        move.error(),
                                        withRanges ? move.ranges().list() : null))
                                .toList());
    }
}
