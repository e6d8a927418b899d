-- The DDL that gives each unused copy of an unsharded table its guards, and removes them from any other table.
-- The parameter lists the sharded and the reference tables.
WITH used AS (SELECT oid FROM unnest(?::text[]) name, CAST(to_regclass(name) AS oid) oid WHERE oid IS NOT NULL),
relation AS (
    SELECT c.oid, relname, relkind,
           coalesce(pg_partition_root(c.oid), c.oid) NOT IN (TABLE used)
               AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'installed_rank') -- Flyway's
               AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e')) AS is_copy,
           (SELECT tgenabled FROM pg_trigger WHERE tgrelid = c.oid AND tgname = 'ringshard_unused_copy') AS write_guard
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'm') AND nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'ringshard')
      AND pg_has_role(relowner, 'USAGE') AND has_schema_privilege(n.oid, 'USAGE')
), read_guard AS (
    -- CREATE TABLE (LIKE ...) copies it under another name.
    SELECT stxrelid, stxnamespace, stxname FROM pg_statistic_ext s JOIN pg_depend ON (classid, objid) = (s.tableoid, s.oid)
    WHERE (refclassid, refobjid) = ('pg_proc'::regclass, to_regproc('ringshard.guard_unused_copy_read'))
), step(oid, ddl) AS (
    SELECT oid, format('CREATE STATISTICS ringshard.%I ON (ringshard.guard_unused_copy_read(%L)) FROM %s',
                       'unused_copy_' || gen_random_uuid(), relname, oid::regclass)
    FROM relation WHERE is_copy AND oid NOT IN (SELECT stxrelid FROM read_guard)
    UNION ALL
    SELECT oid, format('CREATE OR REPLACE TRIGGER ringshard_unused_copy BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %1$s'
                       ' EXECUTE FUNCTION ringshard.guard_unused_copy_write();'
                       ' ALTER TABLE %1$s ENABLE ALWAYS TRIGGER ringshard_unused_copy', oid::regclass)
    FROM relation WHERE is_copy AND relkind <> 'm' AND write_guard IS DISTINCT FROM 'A'
    UNION ALL
    SELECT oid, format('DROP STATISTICS %s.%I', stxnamespace::regnamespace, stxname)
    FROM relation JOIN read_guard ON stxrelid = oid WHERE NOT is_copy
    UNION ALL
    SELECT oid, format('DROP TRIGGER ringshard_unused_copy ON %s', oid::regclass)
    FROM relation WHERE NOT is_copy AND write_guard IS NOT NULL
)
SELECT oid::regclass::text, string_agg(ddl, '; ') FROM step GROUP BY oid ORDER BY 1
