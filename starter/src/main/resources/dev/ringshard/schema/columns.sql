-- The columns of the listed tables. "parts" are the types that each is built from, through domains, arrays, ranges and rows.
WITH RECURSIVE tables AS MATERIALIZED (
    SELECT listed, to_regclass(listed)::oid AS attrelid FROM unnest(?::text[]) listed
), columns AS (
    SELECT * FROM tables JOIN pg_attribute USING (attrelid) WHERE attnum > 0 AND NOT attisdropped
), parts(whole, type, through_domains) AS (
    SELECT atttypid, atttypid, true FROM columns
    UNION
    SELECT p.whole, part.type, p.through_domains AND t.typtype = 'd'
    FROM parts p JOIN pg_type t ON t.oid = p.type, LATERAL (
        SELECT t.typbasetype UNION ALL SELECT t.typelem
        UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
        UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0) part(type)
    WHERE part.type <> 0
), types AS (
    SELECT p.whole,
           max(t.typname::text) FILTER (WHERE p.through_domains AND t.typtype <> 'd'
                                          AND t.typnamespace = 'pg_catalog'::regnamespace) AS builtin,
           -- The binary form of regclass and its like is an OID, which means something else on another server.
           bool_and(t.typsend::oid <> 0 AND t.typreceive::oid <> 0
                    AND NOT (t.typnamespace = 'pg_catalog'::regnamespace AND t.typname LIKE 'reg%')) AS portable,
           bool_or(t.oid = 'oid'::regtype) AS holds_oid,
           -- The log holds keys as JSON, which has no array bounds, one null for two, and money in the writer's locale.
           bool_and(t.typcategory <> 'A' AND t.oid NOT IN ('jsonb'::regtype, 'money'::regtype)
                    AND t.oid NOT IN (SELECT castsource FROM pg_cast WHERE casttarget = 'json'::regtype)) AS survives_json
    FROM parts p JOIN pg_type t ON t.oid = p.type GROUP BY p.whole
)
SELECT c.listed, c.attname AS name, format_type(c.atttypid, c.atttypmod) AS type, coalesce(t.builtin, '') AS builtin,
       NOT c.attnotnull AS nullable, c.attgenerated <> '' AS generated, t.portable, t.holds_oid,
       coalesce((SELECT collisdeterministic FROM pg_collation WHERE oid = c.attcollation), true) AS deterministic,
       EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.attrelid AND contype = 'p' AND c.attnum = ANY (conkey)
               AND NOT conkey && ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = c.attrelid
                                       AND atttypid = ANY (ARRAY(SELECT whole FROM types WHERE NOT survives_json)))) AS in_row_key
FROM columns c JOIN types t ON t.whole = c.atttypid
ORDER BY c.attname COLLATE "C"
