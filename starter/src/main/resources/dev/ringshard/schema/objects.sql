-- The application's relations and functions, each with the objects that it is known to use.
WITH schemas AS (
    SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
), parts(owner, classid, objid) AS (
    SELECT ev_class, 'pg_rewrite'::regclass, oid FROM pg_rewrite WHERE oid >= 16384
    UNION ALL SELECT tgrelid, 'pg_trigger'::regclass, oid FROM pg_trigger
              WHERE NOT tgisinternal AND tgname NOT LIKE '%ringshard\_%'
    UNION ALL SELECT polrelid, 'pg_policy'::regclass, oid FROM pg_policy
    UNION ALL SELECT adrelid, 'pg_attrdef'::regclass, oid FROM pg_attrdef
    UNION ALL SELECT conrelid, 'pg_constraint'::regclass, oid FROM pg_constraint WHERE contype = 'c' AND conrelid <> 0
), large_object_users(owner) AS (
    -- pg_depend does not record built-in functions, so they are looked for in the stored expressions.
    SELECT owner FROM (
        SELECT ev_class, ev_action::text FROM pg_rewrite WHERE oid >= 16384
        UNION ALL SELECT adrelid, adbin::text FROM pg_attrdef
        UNION ALL SELECT polrelid, concat(polqual, polwithcheck) FROM pg_policy
        UNION ALL SELECT conrelid, conbin::text FROM pg_constraint WHERE contype = 'c'
        UNION ALL SELECT tgrelid, tgqual::text FROM pg_trigger WHERE tgqual IS NOT NULL) expressions(owner, tree)
    WHERE tree ~ (SELECT ':funcid (' || string_agg(oid::text, '|') || ') ' FROM pg_proc
                  WHERE proname >= 'lo' AND proname < 'lp' AND proname ~ '^lo(_|read$|write$)' AND oid < 16384)
    UNION SELECT tgrelid FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE proname = 'lo_manage'
), uses AS (
    SELECT owner, array_agg(DISTINCT id) AS ids FROM (
        SELECT owner, CASE refclassid WHEN 'pg_proc'::regclass THEN -refobjid::int8 ELSE refobjid::int8 END
        FROM parts JOIN pg_depend USING (classid, objid)
        WHERE refclassid IN ('pg_class'::regclass, 'pg_proc'::regclass)
        UNION ALL SELECT owner, -1 FROM large_object_users) used(owner, id)
    GROUP BY owner
)
SELECT c.oid::int8 AS id, s.nspname AS schema_name, c.relname AS name, c.relkind::text AS kind,
       pg_table_is_visible(c.oid) AS visible,
       -- A partition belongs to its root, and a serial or identity sequence to its table.
       coalesce(CASE WHEN c.relkind = 'S' THEN (
                    SELECT max(refobjid) FROM pg_depend
                    WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('a', 'i'))
                ELSE pg_partition_root(c.oid)::oid END, c.oid)::int8 AS belongs_to,
       coalesce(uses.ids, '{}') AS uses, NULL AS body,
       c.oid IN (SELECT tgrelid FROM pg_trigger WHERE tgname = 'ringshard_reference') AS reference
FROM pg_class c JOIN schemas s ON s.oid = c.relnamespace LEFT JOIN uses ON uses.owner = c.oid
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm', 'S')
UNION ALL
SELECT -p.oid::int8, s.nspname, p.proname, 'function', true, -p.oid::int8, '{}',
       CASE WHEN l.lanname IN ('sql', 'plpgsql') THEN coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) END, false
FROM pg_proc p JOIN schemas s ON s.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
WHERE l.lanname NOT IN ('c', 'internal') AND s.nspname <> 'ringshard'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')
-- It stands for all the large object functions.
UNION ALL SELECT -1, 'pg_catalog', 'large object functions', 'function', true, -1, '{}', 'SELECT lo_get(0)', false
