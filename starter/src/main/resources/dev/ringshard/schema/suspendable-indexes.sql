-- The indexes of one plain table that can be dropped and then made again exactly: nothing depends on them, and they
-- carry nothing that their definition leaves out.
SELECT i.indexrelid::regclass::text AS name,
       CASE WHEN k.oid IS NULL THEN format('DROP INDEX %s', i.indexrelid::regclass)
            ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', i.indrelid::regclass, k.conname) END AS removal,
       pg_get_indexdef(i.indexrelid) || CASE WHEN k.oid IS NULL THEN '' ELSE format(
           '; ALTER TABLE %s ADD CONSTRAINT %I %s USING INDEX %I', i.indrelid::regclass, k.conname,
           CASE k.contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, c.relname) END AS definition
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
LEFT JOIN pg_constraint k ON k.conindid = i.indexrelid AND k.contype IN ('p', 'u', 'x')
WHERE i.indrelid = to_regclass(?) AND c.relkind = 'i' AND c.reltablespace = 0
  AND i.indisvalid AND i.indimmediate AND NOT (i.indisexclusion OR i.indisclustered OR i.indisreplident)
  AND NOT EXISTS (SELECT FROM pg_description WHERE objoid IN (c.oid, k.oid))
  AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attstattarget >= 0)
  AND NOT EXISTS (SELECT FROM pg_depend WHERE refobjid IN (c.oid, k.oid) AND objid <> c.oid)
