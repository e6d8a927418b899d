-- What keeps a table from being a reference table, each with its cure. The other parameters are the reference tables
-- and the sharded ones.
WITH t AS (SELECT * FROM pg_class WHERE oid = to_regclass(?)),
     reference AS (SELECT to_regclass(name)::oid FROM unnest(?::text[]) name),
     sharded AS (SELECT to_regclass(name)::oid FROM unnest(?::text[]) name)
SELECT 'is a view, is partitioned, uses inheritance, or is otherwise no plain table', 'List only plain tables.'
FROM t WHERE relkind <> 'r' OR EXISTS (SELECT FROM pg_inherits WHERE t.oid IN (inhrelid, inhparent))
UNION ALL
SELECT 'is not owned by role ' || current_user, 'Make that role its owner, or a member of its owner.'
FROM t WHERE NOT pg_has_role(relowner, 'USAGE')
UNION ALL
SELECT 'is unlogged, so a crash would empty it on one shard', 'Run ALTER TABLE ... SET LOGGED in a migration.'
FROM t WHERE relpersistence = 'u'
UNION ALL
SELECT 'forces row-level security, which would hide rows from the copy', format('Run on every shard: ALTER ROLE %I BYPASSRLS.', current_user)
FROM t WHERE row_security_active(t.oid) AND pg_has_role(relowner, 'USAGE')
UNION ALL
SELECT format('has rule %I, which would apply again on every shard', rulename), 'Use a trigger, which fires on home alone.'
FROM t JOIN pg_rewrite ON ev_class = t.oid WHERE relkind = 'r'
UNION ALL
SELECT format('has column %I, which can refer to large objects, and those would stay on home', attname), 'Use bytea or text.'
FROM t JOIN pg_attribute ON attrelid = t.oid JOIN pg_type y ON y.oid = atttypid
WHERE attnum > 0 AND 'oid'::regtype IN (y.oid, typbasetype, typelem)
UNION ALL
SELECT format('has foreign key %I to %s, whose rows are not on every shard', conname,
              CASE WHEN confrelid IN (TABLE sharded) THEN 'sharded table ' ELSE 'unsharded table ' END || confrelid::regclass),
       CASE WHEN confrelid IN (TABLE sharded) THEN 'Drop the foreign key.'
            ELSE format('List %s in ringshard.reference-tables too, or drop the foreign key.', confrelid::regclass) END
FROM t JOIN pg_constraint ON conrelid = t.oid WHERE contype = 'f' AND conparentid = 0 AND confrelid NOT IN (TABLE reference EXCEPT TABLE sharded)
