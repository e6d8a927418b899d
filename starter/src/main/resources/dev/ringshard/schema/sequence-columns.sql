-- The start of a query: sequence_column has the columns that store each sequence's values. The parameter lists the
-- sharded tables. It locks no table or sequence of the application.
WITH RECURSIVE sharded AS (SELECT to_regclass(name)::oid AS oid FROM unnest(?::text[]) name),
domain_default(sequence, type, expression) AS (
    SELECT seqrelid, t.oid, typdefaultbin
    FROM pg_sequence JOIN pg_depend ON (refclassid, refobjid, classid) = ('pg_class'::regclass, seqrelid, 'pg_type'::regclass)
    JOIN pg_type t ON t.oid = objid AND typtype = 'd'
),
column_default AS MATERIALIZED (
    SELECT seqrelid AS sequence, adrelid AS relation, adnum AS attnum, adbin AS expression
    FROM pg_sequence JOIN pg_depend ON (refclassid, refobjid, classid) = ('pg_class'::regclass, seqrelid, 'pg_attrdef'::regclass)
    JOIN pg_attrdef a ON a.oid = objid
    UNION ALL
    SELECT sequence, attrelid, attnum, expression
    FROM domain_default JOIN pg_depend ON (refclassid, refobjid, classid) = ('pg_type'::regclass, type, 'pg_class'::regclass)
    JOIN pg_attribute ON (attrelid, attnum) = (objid, objsubid) AND NOT atthasdef
    JOIN pg_class c ON c.oid = attrelid AND relkind IN ('r', 'p')
),
-- is_verbatim: the column stores the value itself, and not the result of an expression.
declared_column(sequence, relation, attnum, is_verbatim) AS (
    SELECT sequence, relation, attnum, pg_get_expr(expression, 0) ~ '^\(*nextval\([^()]*\)(\)::[\w ]+(\([\d,]+\))?)*$'
    FROM column_default
    UNION ALL
    SELECT seqrelid, refobjid, refobjsubid, true
    FROM pg_sequence JOIN pg_depend ON (classid, objid) = ('pg_class'::regclass, seqrelid) AND deptype IN ('a', 'i')
    WHERE (seqrelid, refobjid, refobjsubid) NOT IN (SELECT sequence, relation, attnum FROM column_default)
),
sequence_column AS MATERIALIZED (
    SELECT *, coalesce(pg_partition_root(relation), relation)::oid IN (TABLE sharded) IS TRUE AS is_sharded FROM (
        TABLE declared_column
        UNION ALL
        -- Hibernate declares nothing. Its sequence for a table's id is named <table>_seq by default.
        SELECT s.oid, t.oid, conkey[1], true
        FROM pg_class s JOIN pg_class t ON t.relnamespace = s.relnamespace AND t.relname = left(s.relname, -4)::name
        JOIN pg_constraint ON conrelid = t.oid AND contype = 'p' AND cardinality(conkey) = 1
        WHERE s.relkind = 'S' AND s.relname ILIKE '%\_seq' AND s.oid NOT IN (SELECT sequence FROM declared_column)) found
)
