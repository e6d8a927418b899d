-- The columns whose value belongs to one key: those that are unique by themselves, and those that refer to one of them.
WITH sharded AS (
    SELECT a.attrelid AS oid, place::int - 1 AS place, a.attnum AS key
    FROM unnest(?::text[], ?::text[]) WITH ORDINALITY t(name, key, place)
    JOIN pg_attribute a ON a.attrelid = to_regclass(t.name) AND a.attname = t.key
), uniques AS (
    SELECT DISTINCT s.oid, s.place, s.key, a.attnum, a.attname, CASE WHEN a.atttypid = ANY ('{int2,int4}'::regtype[]) THEN 'bigint' ELSE format_type(a.atttypid, -1) END AS type
    FROM sharded s
    JOIN pg_index i ON i.indrelid = s.oid AND i.indisunique AND i.indisvalid AND i.indimmediate AND i.indnkeyatts = 1 AND i.indpred IS NULL
    JOIN pg_attribute a ON a.attrelid = s.oid AND a.attnum = i.indkey[0] AND a.attnum <> s.key
    -- A value is cast to this type to look it up, and only for these is that sure to change nothing.
    WHERE a.atttypid = ANY ('{int2,int4,int8,uuid,text,varchar}'::regtype[])
)
SELECT place, attname AS name, place AS parent, attname AS unique_column, type, 1 AS rank FROM uniques
UNION ALL
SELECT s.place, a.attname, u.place, u.attname, u.type, 0
FROM sharded s
JOIN pg_constraint f ON f.conrelid = s.oid AND f.contype = 'f' AND f.convalidated AND NOT f.condeferrable
JOIN uniques u ON u.oid = f.confrelid AND u.attnum = ANY (f.confkey)
JOIN pg_attribute a ON a.attrelid = s.oid AND a.attnum = f.conkey[array_position(f.confkey, u.attnum)]
WHERE cardinality(f.conkey) = 1
   OR cardinality(f.conkey) = 2 AND f.conkey[array_position(f.confkey, u.key)] = s.key
ORDER BY rank, 3, 4
