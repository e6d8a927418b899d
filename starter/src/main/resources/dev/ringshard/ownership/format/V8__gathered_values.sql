-- Gathered values travel between shards as text. These functions convert them under fixed settings, so that a session's
-- own settings can neither round a value nor change how its text is read.

CREATE FUNCTION ringshard.format_array(elements anyelement) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE
SET extra_float_digits = 3 SET IntervalStyle = 'postgres' SET lc_monetary = 'C' SET search_path = pg_catalog, pg_temp
AS 'SELECT CAST(elements AS text)';

-- "array_type" is a NULL of the result's type. IMMUTABLE lets the planner see how many elements there are.
CREATE FUNCTION ringshard.parse_array(literal text, array_type anyelement) RETURNS anyelement
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET array_nulls = on SET xmloption = 'content' SET lc_monetary = 'C' AS $$
BEGIN
    RETURN literal;
END $$;

-- A value that cannot be an element of a comma-separated array, such as an array, travels as a row of one column.
CREATE TYPE ringshard.wrapped_value AS (value text);

-- "value_type" is a NULL of the result's type.
CREATE FUNCTION ringshard.parse_wrapped_values(literal text, value_type anyelement) RETURNS SETOF anyelement
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE ROWS 100
SET array_nulls = on SET xmloption = 'content' SET lc_monetary = 'C' AS $$
DECLARE
    wrapped ringshard.wrapped_value;
BEGIN
    FOREACH wrapped IN ARRAY CAST(literal AS ringshard.wrapped_value[]) LOOP
        RETURN NEXT wrapped.value;
    END LOOP;
END $$;

GRANT USAGE ON TYPE ringshard.wrapped_value TO PUBLIC;
GRANT EXECUTE ON FUNCTION ringshard.format_array, ringshard.parse_array, ringshard.parse_wrapped_values TO PUBLIC;
