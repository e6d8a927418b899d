-- The application's tables as a running migration sees them, with what its transaction has done to each. The parameters
-- list the sharded tables and their keys. The first entry for a table counts.
WITH listed AS (
    SELECT DISTINCT ON (1) to_regclass(name)::oid AS root, key
    FROM unnest(?::text[], ?::text[]) WITH ORDINALITY t(name, key, index) ORDER BY 1, index
), marked AS (
    SELECT tgrelid AS root, regexp_replace(convert_from(rtrim(tgargs, decode('00', 'hex')), current_setting('server_encoding')),
                                           '^(\S+ ){3}', '') AS key
    FROM pg_trigger WHERE tgname = 'ringshard_mark'
), held AS (
    SELECT relation, array_agg(mode) AS modes FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' GROUP BY 1
), index_scans AS (
    SELECT indrelid, sum(pg_stat_get_xact_numscans(indexrelid)) AS count FROM pg_index GROUP BY 1
)
SELECT c.oid::int8 AS id, tree.root::int8 AS root_id, nspname, relname, listed.root IS NOT NULL AS is_listed,
       marked.root IS NOT NULL AS is_marked, key.attname AS key_name, key.attnum AS key_number, key.xmin::text AS key_version,
       relfilenode::int8 AS file_node, coalesce(modes, '{}') AS locks,
       pg_stat_get_xact_numscans(c.oid) + coalesce(index_scans.count, 0) AS scan_count,
       pg_stat_get_xact_tuples_inserted(c.oid) AS insert_count,
       pg_stat_get_xact_tuples_updated(c.oid) + pg_stat_get_xact_tuples_deleted(c.oid) AS change_count
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN LATERAL (SELECT coalesce(pg_partition_root(c.oid)::oid, c.oid)) tree(root)
LEFT JOIN listed ON listed.root = tree.root
LEFT JOIN marked ON marked.root = tree.root
LEFT JOIN LATERAL (SELECT attname, attnum, xmin FROM pg_attribute WHERE attrelid = c.oid AND attname IN (listed.key, marked.key)
                   ORDER BY attname = listed.key DESC LIMIT 1) key ON true
LEFT JOIN held ON held.relation = c.oid
LEFT JOIN index_scans ON indrelid = c.oid
WHERE c.relkind IN ('r', 'p', 'm') AND n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'ringshard')
  AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'installed_rank') -- Flyway's
ORDER BY nspname, relname
