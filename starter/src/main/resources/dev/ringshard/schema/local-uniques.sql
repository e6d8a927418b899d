-- Follows family.sql. The unique indexes and exclusion constraints without the key, each with its columns whose
-- generator keeps it true across shards.
SELECT n.nspname, c.relname, coalesce(equal.generated, '{}')
FROM family f
JOIN pg_index i ON i.indrelid = f.oid AND (i.indisunique OR i.indisexclusion)
JOIN pg_class c ON c.oid = i.indexrelid AND NOT c.relispartition
JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (
    SELECT bool_or(a.attname = ?) AS has_key,
           array_agg(a.attname::text) FILTER (WHERE a.attidentity <> ''
               OR pg_get_expr(d.adbin, d.adrelid) ~ '^\(*([\w"]+\.)?(nextval|gen_random_uuid|uuidv[47]|uuid_generate_v(1|1mc|4|7))\([^()]*\)[\w :)]*$') AS generated
    FROM generate_series(1, i.indnkeyatts) place
    JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[place - 1]
    LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
    WHERE NOT i.indisexclusion OR EXISTS (
          SELECT FROM pg_constraint x JOIN pg_operator o ON o.oid = x.conexclop[place]
          WHERE x.conindid = i.indexrelid AND x.contype = 'x' AND o.oprname = '=')) equal
WHERE equal.has_key IS NOT TRUE
ORDER BY 2
