-- Follows sequence-columns.sql. The sequences that are split into blocks: all but those that an unsharded table owns
-- and no sharded table uses. The second parameter names sequences that stay split for as long as they are bounded.
, storing_column(sequence, relation, attnum, is_direct) AS (
    SELECT sequence, relation, attnum, true FROM sequence_column WHERE is_verbatim
    UNION
    SELECT sequence, conrelid, conkey[array_position(confkey, attnum::int2)], false
    FROM storing_column JOIN pg_constraint ON confrelid = relation AND attnum = ANY (confkey)
), column_type(sequence, is_direct, type, modifier) AS (
    SELECT sequence, is_direct, atttypid, atttypmod
    FROM storing_column c JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.relation, c.attnum)
    UNION
    SELECT sequence, is_direct, typbasetype, typtypmod FROM column_type JOIN pg_type t ON t.oid = type AND typtype = 'd'
), type_limit(type, max) AS (
    VALUES ('int2'::regtype::oid, 32767), ('int4'::regtype, 2147483647), ('int8'::regtype, 9223372036854775807),
           ('numeric'::regtype, 9223372036854775807)
), column_limit AS (
    SELECT sequence, min(column_max) FILTER (WHERE is_direct) AS direct_max, min(column_max) AS overall_max
    FROM column_type JOIN type_limit USING (type),
         -- The modifier of numeric holds the precision and the scale.
         least(max, CASE WHEN modifier >= 4 THEN
             10::numeric ^ least(19, greatest(1, ((modifier - 4) >> 16) - ((modifier - 4) & 1023))) - 1 END) column_max
    GROUP BY sequence
), sharded_column AS (
    SELECT sequence, array_agg(DISTINCT relation || '.' || attnum) AS ids FROM sequence_column WHERE is_sharded GROUP BY sequence
)
SELECT c.oid::int8 AS id, name, s.seqincrement AS step, s.seqmin AS min, s.seqmax AS max, s.seqstart AS start,
       pg_sequence_last_value(c.oid) AS last_value, t.max AS type_max,
       coalesce(direct_max, 9223372036854775807)::int8 AS column_max, coalesce(overall_max, 2147483647)::int8 AS preferred_max,
       CASE WHEN owner.refobjid IN (TABLE sharded) THEN owner.refobjid::regclass::text END AS owner,
       coalesce(ids, '{}') AS sharded_columns, pg_relation_filenode(c.oid)::int8 AS file_node
FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN format('%I.%I', n.nspname, c.relname) name
JOIN type_limit t ON t.type = s.seqtypid
LEFT JOIN pg_depend owner ON owner.classid = 'pg_class'::regclass AND owner.objid = c.oid AND owner.deptype IN ('a', 'i', 'e')
LEFT JOIN column_limit ON column_limit.sequence = c.oid
LEFT JOIN sharded_column ON sharded_column.sequence = c.oid
WHERE n.nspname !~ '^pg_' AND n.nspname <> 'ringshard'
  AND (ids IS NOT NULL OR pg_has_role(c.relowner, 'USAGE') AND (owner.objid IS NULL OR name = ANY (?::text[]) AND s.seqmax < t.max))
ORDER BY name
