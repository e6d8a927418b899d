-- A move's fingerprint names oids and files, which a restore changes. This stores it again, as commit bbb1677 computes it.
UPDATE ringshard.transfer SET fingerprint = (SELECT string_agg(line, E'\n') FROM (
WITH RECURSIVE family(oid) AS (
    SELECT to_regclass(name)::oid FROM unnest('{accounts,notes,tickets}'::text[]) name
    UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid
)
SELECT md5(concat(
           (SELECT relfilenode FROM pg_class WHERE oid = f.oid),
           ARRAY(SELECT (attnum, attname, atttypid, atttypmod, attnotnull, attgenerated)::text FROM pg_attribute
                 WHERE attrelid = f.oid AND attnum > 0 ORDER BY attnum),
           ARRAY(SELECT oid FROM pg_constraint WHERE conrelid = f.oid ORDER BY oid),
           ARRAY(SELECT (t.oid, t.xmin, (SELECT xmin FROM pg_proc WHERE oid = tgfoid))::text FROM pg_trigger t
                 WHERE tgrelid = f.oid ORDER BY tgname))) || coalesce(f.oid::regclass::text, 'a dropped table')
FROM family f
) lines(line)) WHERE state = 'leaving'
