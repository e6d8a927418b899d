-- Follows family.sql. What must be the same on every shard, in words that do not depend on PostgreSQL's version.
-- Column order and plain indexes may differ.
, root AS (SELECT listed, oid FROM family WHERE oid = listed_oid)
, used_types(listed, oid) AS (
    SELECT listed, atttypid FROM root JOIN pg_attribute ON attrelid = root.oid WHERE attnum > 0
    UNION
    SELECT listed, part.oid FROM used_types JOIN pg_type t USING (oid), LATERAL (
        SELECT t.typbasetype UNION ALL SELECT t.typelem
        UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0) part(oid)
)
-- A composite value is copied by position.
SELECT format('type %s (%s)', oid::regtype, string_agg(quote_ident(attname) || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)), listed
FROM used_types JOIN pg_type USING (oid) JOIN pg_attribute ON attrelid = typrelid WHERE attnum > 0 AND NOT attisdropped GROUP BY listed, oid
UNION
SELECT concat_ws(' ', 'column', quote_ident(attname), format_type(atttypid, atttypmod),
                 CASE WHEN attnotnull THEN 'not null' END,
                 CASE WHEN attgenerated <> '' THEN 'generated' WHEN attidentity <> '' THEN 'identity'
                      WHEN atthasdef THEN 'with a default' END,
                 (SELECT 'collate ' || collname FROM pg_collation WHERE oid = attcollation AND collname <> 'default'),
                 (SELECT 'of (' || string_agg(enumlabel, ', ' ORDER BY enumsortorder) || ')' FROM pg_enum
                  WHERE enumtypid IN (atttypid, t.typelem, t.typbasetype))), listed
FROM root JOIN pg_attribute ON attrelid = root.oid JOIN pg_type t ON t.oid = atttypid
WHERE attnum > 0 AND NOT attisdropped
UNION
SELECT 'constraint ' || CASE WHEN contype = 'c' THEN quote_ident(conname) ELSE pg_get_constraintdef(c.oid) END, listed
FROM root JOIN pg_constraint c ON conrelid = root.oid WHERE contype IN ('c', 'f', 'p', 'u', 'x') AND conparentid = 0
UNION
SELECT 'unique index ' || indexrelid::regclass, listed
FROM root JOIN pg_index ON indrelid = root.oid
WHERE indisunique AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype IN ('p', 'u'))
UNION
SELECT 'trigger ' || quote_ident(tgname), listed
FROM root JOIN pg_trigger ON tgrelid = root.oid WHERE NOT tgisinternal AND tgname NOT LIKE 'ringshard\_%'
UNION
SELECT 'policy ' || quote_ident(polname), listed FROM root JOIN pg_policy ON polrelid = root.oid
UNION
SELECT 'partition ' || c.oid::regclass || ' ' || pg_get_expr(relpartbound, c.oid), listed
FROM family JOIN pg_class c USING (oid) WHERE relispartition
ORDER BY 1
