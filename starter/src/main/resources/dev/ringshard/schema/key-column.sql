-- Follows family.sql. The key column of a table and of each partition: its place, and what fills it by default.
SELECT n.nspname, c.relname,
       (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attnum BETWEEN 1 AND a.attnum - 1 AND NOT attisdropped),
       CASE WHEN a.attidentity <> '' THEN format('nextval(%L)', pg_get_serial_sequence(c.oid::regclass::text, a.attname))
            WHEN a.attgenerated = '' THEN pg_get_expr(d.adbin, d.adrelid) END,
       a.attidentity = 'a',
       EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM family) AND tgtype & 7 = 7) -- BEFORE INSERT, for each row
FROM family JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = ?
LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
