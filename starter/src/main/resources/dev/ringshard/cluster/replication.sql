-- The physical standbys that a primary can see: a row for each slot, and one for each name of connections without a slot.
-- The parameter is the WAL position that they must have flushed. Without pg_read_all_stats, state and flush_lsn are null.
WITH required AS (SELECT CAST(? AS pg_lsn) AS lsn),
sender AS (
    SELECT pid, r.state, flush_lsn, regexp_replace(r.application_name, '[^[:alnum:]_.-]', '_', 'g') AS name,
           -- Logical replication connects to a database. Backups and WAL archivers cannot be promoted.
           datid IS NULL AND r.state IS DISTINCT FROM 'backup'
               AND r.application_name NOT IN ('pg_basebackup', 'pg_receivewal', 'barman_streaming_backup', 'barman_receive_wal')
               AS is_standby
    FROM pg_stat_replication r JOIN pg_stat_activity USING (pid)),
-- If commits wait for as many connections as there are, the caller's last commit has reached them all.
synchronous AS (
    SELECT names <> '' AND (SELECT count(*) FROM sender)
               <= coalesce(substring(names FROM '(?i)^\s*(?:first|any)*\s*([0-9]+)\s*\(')::int, 1) AS covers_all
    FROM current_setting('synchronous_standby_names') names)
SELECT true AS is_slot, slot_name::text AS name, active::int AS connection_count,
       coalesce(restart_lsn >= lsn, false)::int AS confirmed_count, true AS is_readable
FROM pg_replication_slots, required
WHERE slot_type = 'physical' AND NOT EXISTS (SELECT FROM sender WHERE pid = active_pid AND NOT is_standby)
UNION ALL
SELECT false, name, count(*), count(*) FILTER (WHERE flush_lsn >= lsn OR (state IS NULL AND covers_all)),
       bool_and(state IS NOT NULL)
FROM sender, required, synchronous
WHERE is_standby AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE active_pid = pid)
GROUP BY name
ORDER BY 1 DESC, 2
