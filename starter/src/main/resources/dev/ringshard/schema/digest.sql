-- A sum over all that a SchemaMap, and what is built on one, reads of the schema.
SELECT coalesce(sum(hashtext(part)), 0) FROM (
    SELECT concat(oid, relname, relnamespace, relnatts) FROM pg_class
    WHERE oid >= 16384 AND relpersistence <> 't' AND relkind IN ('r', 'p', 'f', 'v', 'm', 'S')
    UNION ALL SELECT concat(oid, xmin) FROM pg_rewrite WHERE oid >= 16384
    UNION ALL SELECT concat(oid, convalidated) FROM pg_constraint WHERE oid >= 16384 AND contype = 'f'
    UNION ALL SELECT concat(indexrelid, indisvalid) FROM pg_index JOIN pg_class c ON c.oid = indrelid
    WHERE indrelid >= 16384 AND indisunique AND relpersistence <> 't' AND relkind <> 't'
    UNION ALL SELECT oid::text FROM pg_attrdef
    UNION ALL SELECT oid::text FROM pg_trigger WHERE NOT tgisinternal
    UNION ALL SELECT concat(attrelid, attnum, attname, atttypid, atttypmod, attcollation, attnotnull)
              FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
              WHERE attrelid >= 16384 AND attnum > 0 AND relpersistence <> 't' AND relkind IN ('r', 'p')
    UNION ALL SELECT concat(oid, xmin) FROM pg_proc
    WHERE oid >= 16384 AND pronamespace IS DISTINCT FROM to_regnamespace('ringshard')) parts(part)
