-- Who has been waiting for whom in this database, for over a second. A transaction goes by its virtual id. One that
-- spans shards also has a tag, which its router publishes as the advisory lock (tag, hash of the virtual id).
WITH locks AS MATERIALIZED (SELECT * FROM pg_locks),
here AS (SELECT oid FROM pg_database WHERE datname = current_database()),
waiter AS MATERIALIZED (
    SELECT locks.*, pg_blocking_pids(pid) AS blockers FROM locks JOIN pg_stat_activity USING (pid)
    WHERE NOT granted AND datid = (TABLE here) AND waitstart < clock_timestamp() - interval '1 s'),
tag AS (
    SELECT classid::int AS tag, objid::int AS hash FROM locks
    WHERE locktype = 'advisory' AND objsubid = 2 AND database = (TABLE here)),
edge AS (
    SELECT DISTINCT w.pid, w.virtualtransaction AS waiter, w.waitstart, w.locktype, h.virtualtransaction AS holder, NULL AS gid
    FROM waiter w JOIN locks h ON h.pid = ANY (w.blockers)
    UNION
    SELECT w.pid, w.virtualtransaction, w.waitstart, w.locktype, p.transaction::text, p.gid
    FROM waiter w JOIN pg_prepared_xacts p ON p.transaction = w.transactionid)
SELECT pid, waitstart::text, locktype = 'tuple' AS queued, gid,
       waiter, (SELECT min(tag) FROM tag WHERE hash = hashtext(waiter)) AS waiter_tag,
       holder, (SELECT min(tag) FROM tag WHERE hash = hashtext(holder)) AS holder_tag
FROM edge
