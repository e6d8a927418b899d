package dev.ringshard.catalog;

import dev.ringshard.jdbc.Session;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** What the catalog knows of the standbys that a job waits for, besides the shards' lists. */
public record StandbyWaits(Session home) {

    public Set<String> readSkipped(long job) {
        return Set.copyOf(home.strings("SELECT name FROM ringshard.skipped_standby WHERE job = ?", job));
    }

    public void addSkipped(long job, Set<String> names) {
        home.update(
                "INSERT INTO ringshard.skipped_standby SELECT ?, unnest(?::text[]) ON CONFLICT DO NOTHING",
                job,
                names.toArray(String[]::new));
    }

    /** Returns the highest number of replication connections that the job has seen, by application name. */
    public Map<String, Integer> readConnectionCounts(String shard, String timeline) {
        return home
                .list(
                        "SELECT name, connection_count FROM ringshard.standby_connection WHERE shard = ? AND timeline = ?",
                        (row, _) -> Map.entry(row.getString(1), row.getInt(2)),
                        shard,
                        timeline)
                .stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    public void saveConnectionCounts(String shard, String timeline, Map<String, Integer> counts) {
        counts.forEach((name, count) -> home.update("""
                INSERT INTO ringshard.standby_connection AS stored VALUES (?, ?, ?, ?)
                ON CONFLICT (shard, timeline, name)
                DO UPDATE SET connection_count = greatest(stored.connection_count, excluded.connection_count)
                """, shard, timeline, name, count));
    }

    /** Forgets the connections, when a job ends. */
    public void deleteConnectionCounts() {
        home.execute("DELETE FROM ringshard.standby_connection");
    }
}
